// SPDX-License-Identifier: MIT
#pragma once

#include <functional>

namespace het::devd::worker {

/// Sandboxes this process so that it can run untrusted code, or throws. It must have one thread. It
/// keeps the current folder to write to, the system's libraries to read, and the GPUs' nodes.
/// `open_device` is called before it gives up its user and most system calls.
void confine(const std::function<void()> &open_device);

} // namespace het::devd::worker
