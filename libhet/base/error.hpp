// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace het::core {

/// How everything inside libhet fails. The C interface turns it into an errno and a message.
class Error : public std::runtime_error {
public:
    /// `code` is a positive errno.
    template <class... Args>
    Error(int code, fmt::format_string<Args...> format, Args &&...args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), code_(code) {}

    [[nodiscard]] int code() const noexcept { return code_; }

private:
    int code_;
};

/// The exception being handled, whatever its type, as an Error.
Error current_error();

/// An error that is kept, and passed from job to job.
struct KeptError : Error {
    explicit KeptError(Error error) : Error(std::move(error)) {}

    mutable std::atomic<bool> seen{false}; ///< a call has reported it to the program
    mutable bool logged = false;           ///< by the FailureLog, under the context's lock
    bool requested = false;                ///< the program cancelled the job itself
};
using Failure = std::shared_ptr<const KeptError>;

inline Failure to_failure(Error error) {
    return std::make_shared<const KeptError>(std::move(error));
}

} // namespace het::core
