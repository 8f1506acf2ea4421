// SPDX-License-Identifier: MIT
#pragma once

namespace het::devd::worker {

/// Is a worker process, until the daemon hangs up.
[[noreturn]] void serve();

} // namespace het::devd::worker
