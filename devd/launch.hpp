// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace het::devd {

/// Executes a HET_OP_LAUNCH, slice by slice. A short last slice may be left on a discrete device;
/// see Job::finish_later().
void launch(const std::shared_ptr<Client> &client, Job &job);

} // namespace het::devd
