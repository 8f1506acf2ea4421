// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/driver.hpp"

namespace het::core::cuda {

/// A ring of pinned buffers through which pageable memory is copied, so that the CPU fills or
/// empties one while the copy engine works on another. One copy uses it at a time.
class Staging {
public:
    explicit Staging(CUstream stream);

    /// Returns once the host's memory has been read.
    void upload(const Copy &copy);

    /// Enqueues as much as the ring holds, and returns the event of the first piece.
    CUevent begin_download(const Copy &copy);
    /// Returns once the host's memory has been written.
    void finish_download(const Copy &copy);

private:
    static constexpr std::size_t slots = 8;
    static constexpr std::size_t slot_bytes = 1U << 20U;

    class Pieces;

    [[nodiscard]] std::byte *slot(std::size_t index) const;
    void await(std::size_t index) const;
    void request(const Pieces &pieces, std::size_t index);

    CUstream stream_;
    Owned<std::byte *, cuMemFreeHost> ring_;
    std::array<Event, slots> events_; ///< of each slot's latest transfer
    std::size_t next_upload_ = 0;
};

/// Where a rectangle of a buffer starts, and its pitch.
inline Rows rows_of(const Memory &memory, const Rect &rect) {
    return {memory.address(rect), memory.shape().pitch_bytes()};
}

} // namespace het::core::cuda
