// SPDX-License-Identifier: MIT
#pragma once

namespace het::devd::worker {

/// The main loop of a worker process. It ends when the daemon disconnects.
[[noreturn]] void serve();

} // namespace het::devd::worker
