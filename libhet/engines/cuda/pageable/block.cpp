// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/block.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace het::core::cuda {

Block Block::of(const Memory &to, const Memory &from, const Rect &rect) {
    return Block{{to.address(rect), to.shape().pitch_bytes()},
                 {from.address(rect), from.shape().pitch_bytes()},
                 rect.cols * to.shape().element_size,
                 rect.rows}
        .joined();
}

Block Block::joined() const {
    if (height > 1 && (to.pitch != width || from.pitch != width)) {
        return *this;
    }
    return {{to.data, bytes()}, {from.data, bytes()}, bytes(), 1};
}

Block Block::part(const Rect &tile) const {
    const auto moved = [&](Rows side) {
        return Rows{side.data + (tile.row * side.pitch) + tile.col, side.pitch};
    };
    return {moved(to), moved(from), tile.cols, tile.rows};
}

void copy_on_host(const Block &block) {
    copy_rows(block.to.data, block.to.pitch, block.from.data, block.from.pitch, block.height,
              block.width);
}

#ifdef __SSE2__
// NOLINTBEGIN(portability-simd-intrinsics): the standard has no stores that skip the caches
void stream_on_host(const Block &block) {
    constexpr std::size_t cache_line = 64;
    constexpr std::size_t page = 4096; // the core's own prefetching stops at the end of each
    for (std::size_t row = 0; row < block.height; ++row) {
        const Block line = block.part({row, 0, 1, block.width});
        std::byte *const to = line.to.data;
        const std::byte *const from = line.from.data;
        std::size_t at = std::min(-reinterpret_cast<std::uintptr_t>(to) % cache_line, line.width);
        std::memcpy(to, from, at);
        for (; at + cache_line <= line.width; at += cache_line) {
            if (at + page < line.width) {
                __builtin_prefetch(from + at + page, 0, 2);
            }
#pragma GCC unroll 4
            for (std::size_t i = 0; i < cache_line; i += sizeof(__m128i)) {
                _mm_stream_si128(reinterpret_cast<__m128i *>(to + at + i),
                                 _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + at + i)));
            }
        }
        std::memcpy(to + at, from + at, line.width - at);
    }
    // A later release doesn't order these stores.
    _mm_sfence();
}
// NOLINTEND(portability-simd-intrinsics)
#else
void stream_on_host(const Block &block) { copy_on_host(block); }
#endif

} // namespace het::core::cuda
