// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"
#include "processor.hpp"

namespace het::devd::vhost {

/// Is the device of one vhost-user front end until that hangs up. Throws if it breaks the protocol.
void serve(Processor &processor, const het_msg_hello &hello, Descriptor socket);

} // namespace het::devd::vhost
