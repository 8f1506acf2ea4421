// SPDX-License-Identifier: MIT
// The geometry of copies, in bytes.
#pragma once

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
    /// At most `rows` rows and `size` bytes of each, starting at a place inside.
    [[nodiscard]] Block part(std::size_t row, std::size_t byte, std::size_t rows,
                             std::size_t size) const;
};

/// A block, never empty, cut into runs of whole rows or parts of long rows.
class Pieces {
public:
    Pieces(const Block &whole, std::size_t most_bytes);

    [[nodiscard]] std::size_t count() const { return ceil_div(whole_.height, height_) * across_; }
    Block operator[](std::size_t index) const {
        return whole_.part(index / across_ * height_, index % across_ * width_, height_, width_);
    }

private:
    Block whole_;
    std::size_t width_, height_, across_;
};

/// With the calling thread, within the host's memory.
void copy_on_host(const Block &block);
/// The same past the caches, which saves reading what is about to be overwritten.
void stream_on_host(const Block &block);

} // namespace het::core::cuda
