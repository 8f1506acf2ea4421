// SPDX-License-Identifier: MIT
#include "vhost/windows.hpp"

#include <algorithm>

namespace het::devd::vhost {
namespace {

/// Past this, the pages between two rows cost more to map than a second fault does.
constexpr std::uint64_t widest_gap = 64U << 10U;

} // namespace

void copy_window(Dma &dma, const het_command &command, const Transfer &transfer, Faults &faults) {
    const bool lent = (command.flags & HET_COMMAND_FAULTS) != 0;
    const std::uint64_t end =
        transfer.offset + ((transfer.rows - 1) * transfer.pitch) + transfer.row_bytes;
    // The part of the window that can be reached, from `first` on.
    std::uint64_t first = 0;
    het_cmd_map piece{.address = transfer.address, .size = lent ? 0 : UINT64_MAX};
    for (std::uint64_t row = 0; row < transfer.rows; ++row) {
        std::uint64_t at = transfer.offset + (row * transfer.pitch);
        for (std::span left(transfer.data + (row * transfer.data_pitch), transfer.row_bytes);
             !left.empty();) {
            if (at - first >= piece.size) {
                const std::uint64_t wanted = std::min<std::uint64_t>(
                    transfer.pitch - transfer.row_bytes > widest_gap ? left.size() : end - at,
                    HET_MAX_MAP_SIZE);
                piece = faults.map(transfer, at, wanted);
                piece.size = std::min<std::uint64_t>(piece.size, wanted);
                first = at;
            }
            const auto part =
                left.first(std::min<std::uint64_t>(left.size(), piece.size - (at - first)));
            if (transfer.access == HET_ACCESS_READ) {
                dma.read(piece.address + (at - first), part);
            } else {
                dma.write(piece.address + (at - first), part);
            }
            at += part.size();
            left = left.subspan(part.size());
        }
    }
}

} // namespace het::devd::vhost
