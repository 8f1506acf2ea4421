// SPDX-License-Identifier: MIT
#pragma once

namespace het::devd {

/// All of het-devd. Returns its exit status.
[[gnu::visibility("default")]] int run_daemon(int argc, char **argv);

} // namespace het::devd
