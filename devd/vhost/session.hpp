// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"
#include "processor.hpp"

namespace het::devd::vhost {

/// Acts as the device for one vhost-user front end until that disconnects. Throws if it breaks the
/// protocol.
void serve(Processor &processor, const het_msg_hello &hello, Descriptor socket);

} // namespace het::devd::vhost
