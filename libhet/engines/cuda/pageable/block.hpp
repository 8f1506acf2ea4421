// SPDX-License-Identifier: MIT
// The geometry of copies, in bytes.
#pragma once

#include "base/tiling.hpp"
#include "hal/engine.hpp"

namespace het::core::cuda {

/// Rows of bytes in the host's or a device's memory.
struct Rows {
    std::byte *data = nullptr;
    std::size_t pitch = 0;
};

/// `height` rows of `width` bytes, and where they go.
struct Block {
    Rows to, from;
    std::size_t width = 0, height = 0;

    /// A rectangle between two copies of one buffer.
    static Block of(const Memory &to, const Memory &from, const Rect &rect);

    [[nodiscard]] std::size_t bytes() const { return width * height; }
    /// As one row, if neither side has gaps.
    [[nodiscard]] Block joined() const;
    /// `tile` is counted in rows and bytes.
    [[nodiscard]] Block part(const Rect &tile) const;
};

/// A block, never empty, cut into runs of whole rows or parts of long rows.
class Chunks {
public:
    Chunks(const Block &whole, std::size_t most_bytes)
        : whole_(whole.joined()), tiles_({0, 0, whole_.height, whole_.width}, most_bytes) {}

    [[nodiscard]] std::size_t count() const { return tiles_.count(); }
    Block operator[](std::size_t index) const { return whole_.part(tiles_[index]); }

private:
    Block whole_;
    Tiling tiles_;
};

/// With the calling thread, within the host's memory.
void copy_on_host(const Block &block);
/// The same with non-temporal stores, which saves reading what is about to be overwritten.
void stream_on_host(const Block &block);

} // namespace het::core::cuda
