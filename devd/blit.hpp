// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace het::devd {

/// Executes a HET_OP_BLIT. A discrete device copies between its own memory and a client's pages
/// directly; anything else is one copy in the host's memory.
void blit(Client &client, Job &job);

} // namespace het::devd
