// SPDX-License-Identifier: MIT
// The local transport: this machine's own het.ko, through its control node.
#pragma once

#include "processor.hpp"

namespace het::devd::local {

/// Brings up the node called `name`. The result serves it, with a new epoch after each reset, and
/// returns once it has been removed.
std::function<void()> attach(Processor &processor, const het_msg_hello &hello,
                             const std::string &name);

/// Unplugs that node.
void remove(const std::string &name);

} // namespace het::devd::local
