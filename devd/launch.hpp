// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace het::devd {

/// Executes a HET_OP_LAUNCH, slice by slice.
void launch(Client &client, Job &job);

} // namespace het::devd
