// SPDX-License-Identifier: MIT
#pragma once

#include "processor.hpp"

namespace het::devd::vhost {

/// Makes a socket at `path`, for its own user and `group` only. The result serves one front end
/// after another there, for ever.
std::function<void()> listen(Processor &processor, const het_msg_hello &hello,
                             const std::string &path, std::optional<gid_t> group);

} // namespace het::devd::vhost
