// SPDX-License-Identifier: MIT
// Runs one of libhet's helper programs, which keep LLVM and OpenCL drivers out of the process.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace het::core::source {

/// In a helper, the folder that it is in. A confined user may have no other path to it.
inline constexpr const char *helper_folder = "/proc/self/fd/3";

/// Starts `program`, gives it `request`, and returns its reply or throws its Error. The caller's
/// process gets no SIGCHLD, and its wait() doesn't see the helper. Throws ELIBACC if the program
/// can't start, ETIME if it runs out of time and ENOEXEC if it crashes.
std::string run_helper(const std::filesystem::path &program, std::string_view request);

/// The main() of a helper. `answer` takes the request, and returns the reply or throws.
int serve_request(const std::function<std::string(std::string_view)> &answer);

/// Ends a helper with this reply, from wherever it is. It allocates nothing.
[[noreturn]] void reply_and_exit(int error_code, std::string_view text);

} // namespace het::core::source
