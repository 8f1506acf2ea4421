// SPDX-License-Identifier: MIT
#include "vhost/windows.hpp"

#include <algorithm>

namespace het::devd::vhost {
namespace {

/// Past this, the pages between two rows cost more to map than a second fault does.
constexpr std::uint64_t widest_gap = 64U << 10U;
/// More than can ever be mapped.
constexpr std::size_t most_segments = 1U << 16U;

/// Finds the addresses of a window's bytes, at rising offsets.
class Cursor {
public:
    /// The first `size` bytes of `piece` are those of the window from `offset` on.
    void reset(Piece piece, std::uint64_t offset, std::uint64_t size) {
        piece_ = std::move(piece);
        index_ = 0;
        start_ = offset;
        end_ = offset + size;
    }

    /// The bytes that lie together from `offset` on. None if it is past the piece.
    het_cmd_segment find(std::uint64_t offset) {
        for (; index_ < piece_.size() && offset < end_; start_ += piece_[index_++].size) {
            if (const auto [address, size] = piece_[index_]; offset - start_ < size) {
                return {address + (offset - start_),
                        std::min<std::uint64_t>(size - (offset - start_), end_ - offset)};
            }
        }
        return {};
    }

private:
    Piece piece_;
    std::size_t index_ = 0;
    std::uint64_t start_ = 0; ///< of segment `index_`
    std::uint64_t end_ = 0;
};

} // namespace

void copy_window(Dma &dma, const het_command &command, const Transfer &transfer, Faults &faults) {
    const std::uint64_t end =
        transfer.offset + ((transfer.rows - 1) * transfer.pitch) + transfer.row_bytes;
    Cursor cursor;
    if ((command.flags & HET_COMMAND_FAULTS) == 0) {
        cursor.reset({{transfer.address, end}}, 0, end);
    }
    for (std::uint64_t row = 0; row < transfer.rows; ++row) {
        std::uint64_t at = transfer.offset + (row * transfer.pitch);
        for (std::span left(transfer.data + (row * transfer.data_pitch), transfer.row_bytes);
             !left.empty();) {
            const auto [address, size] = cursor.find(at);
            if (size == 0) {
                const std::uint64_t wanted = std::min<std::uint64_t>(
                    transfer.pitch - transfer.row_bytes > widest_gap ? left.size() : end - at,
                    HET_MAX_MAP_SIZE);
                cursor.reset(faults.map(transfer.window, transfer.access, at, wanted), at, wanted);
                continue;
            }
            const auto part = left.first(std::min<std::uint64_t>(left.size(), size));
            if (transfer.access == HET_ACCESS_READ) {
                dma.read(address, part);
            } else {
                dma.write(address, part);
            }
            at += part.size();
            left = left.subspan(part.size());
        }
    }
}

Piece registered_segments(std::uint64_t size, Faults &faults) {
    Piece all;
    for (std::uint64_t done = 0; done < size;) {
        for (het_cmd_segment segment : faults.map(0, HET_ACCESS_WRITE, done, size - done)) {
            segment.size = std::min<std::uint64_t>(segment.size, size - done);
            done += segment.size;
            all.push_back(segment);
        }
        if (all.size() > most_segments) {
            throw Error(ENOMEM, "the memory is scattered over more than {} places", most_segments);
        }
    }
    faults.release();
    return all;
}

} // namespace het::devd::vhost
