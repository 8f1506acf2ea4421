// SPDX-License-Identifier: MIT
#pragma once

#include "transport.hpp"

namespace het::devd::vhost {

/// Does a transfer by DMA: at the command's address, or piece by piece as the driver lends them.
void copy_window(Dma &dma, const het_command &command, const Transfer &transfer, Faults &faults);

/// Asks for the addresses of all `size` bytes of a registered memory's window.
Piece registered_segments(std::uint64_t size, Faults &faults);

} // namespace het::devd::vhost
