// SPDX-License-Identifier: MIT
// gemm on 8-bit integers. Highway compiles this file once for each instruction set.
//
// Inputs are widened to 16 bits and multiplied in pairs. The 8-bit instructions of processors
// without VNNI saturate, which would make results differ between machines.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gemm_i8.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/kernels.hpp"

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace het::core::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Sums = hn::ScalableTag<std::int32_t>;

/// Twelve vectors of sums, two of b and one of a fit in sixteen registers.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = 2;
constexpr std::size_t lanes = hn::MaxLanes(Sums());
constexpr std::size_t tile_cols = tile_vectors * lanes;
using Tile = std::array<std::int32_t, tile_rows * tile_cols>;

/// The rows of op(a) or the columns of op(b), in panels of `Width`. For each pair along k, a panel
/// holds that pair of each of its lines as one 32-bit word.
template <std::size_t Width> class Panels {
public:
    /// The lines are the rows of `lines`.
    explicit Panels(const Strided &lines)
        : line_step_(lines.stored_by_rows ? lines.pitch : 1),
          k_step_(lines.stored_by_rows ? 1 : lines.pitch), depth_(lines.cols), lines_(lines.rows),
          source_(reinterpret_cast<const std::int8_t *>(lines.data)),
          words_(hwy::AllocateAligned<std::int32_t>((count() * pairs() * Width) + 1)) {
        if (!words_) {
            throw std::bad_alloc();
        }
    }

    [[nodiscard]] std::size_t count() const { return ceil_div(lines_, Width); }
    [[nodiscard]] std::size_t pairs() const { return ceil_div(depth_, 2); }
    [[nodiscard]] std::int32_t *operator[](std::size_t panel) const {
        return words_.get() + (panel * pairs() * Width);
    }

    void pack(std::size_t panel) const {
        const std::size_t lines = std::min(Width, lines_ - (panel * Width));
        std::int32_t *word = (*this)[panel];
        for (std::size_t k = 0; k < depth_; k += 2, word += Width) {
            const std::int8_t *from = source_ + (panel * Width * line_step_) + (k * k_step_);
            const bool whole = k + 1 < depth_;
            for (std::size_t line = 0; line < lines; ++line, from += line_step_) {
                const std::array<std::int16_t, 2> pair{from[0],
                                                       whole ? from[k_step_] : std::int8_t{0}};
                std::memcpy(word + line, pair.data(), sizeof pair);
            }
            std::fill(word + lines, word + Width, 0);
        }
    }

private:
    std::size_t line_step_, k_step_, depth_, lines_;
    const std::int8_t *source_;
    hwy::AlignedFreeUniquePtr<std::int32_t[]> words_; // NOLINT(modernize-avoid-c-arrays)
};

/// Adds the dot product of each lane's pairs.
template <class V> HWY_INLINE V add_products(V sums, V a, V b) {
#if HWY_TARGET == HWY_SCALAR
    const auto low = [](V word) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(word)); };
    const auto high = [](V word) { return hn::ShiftRight<16>(word); };
    return hn::Add(sums, hn::Add(hn::Mul(low(a), low(b)), hn::Mul(high(a), high(b))));
#else
    const hn::Repartition<std::int16_t, Sums> halves;
    V odd = hn::Zero(Sums());
    const V even = hn::ReorderWidenMulAccumulate(Sums(), hn::BitCast(halves, a),
                                                 hn::BitCast(halves, b), odd, odd);
    return hn::Add(sums, hn::RearrangeToOddPlusEven(even, odd));
#endif
}

void multiply(const std::int32_t *a, const std::int32_t *b, std::size_t pairs, Tile &tile) {
    std::array<decltype(hn::Zero(Sums())), tile_rows * tile_vectors> sums;
#pragma GCC unroll 12
    for (auto &sum : sums) {
        sum = hn::Zero(Sums());
    }
    for (; pairs > 0; --pairs, a += tile_rows, b += tile_cols) {
#pragma GCC unroll 12
        for (std::size_t index = 0; index < sums.size(); ++index) {
            sums[index] = add_products(sums[index], hn::Set(Sums(), a[index / tile_vectors]),
                                       hn::Load(Sums(), b + (index % tile_vectors * lanes)));
        }
    }
#pragma GCC unroll 12
    for (std::size_t index = 0; index < sums.size(); ++index) {
        hn::StoreU(sums[index], Sums(), tile.data() + (index * lanes));
    }
}

void store(const Tile &tile, std::uint32_t alpha, std::uint32_t beta, Matrix<std::uint32_t> c) {
    for (std::size_t row = 0; row < c.rows; ++row) {
        for (std::size_t col = 0; col < c.cols; ++col) {
            std::uint32_t &out = c.row(row)[col];
            out = (alpha * static_cast<std::uint32_t>(tile[(row * tile_cols) + col])) +
                  (beta != 0 ? beta * out : 0);
        }
    }
}

void run(const Product &product, Team &team) {
    constexpr std::size_t band = 16; // panels of a that stay in the cache while those of b go by
    const Matrix<std::uint32_t> c(product.c);
    const Panels<tile_rows> a(product.a);
    const Panels<tile_cols> b(product.b.transposed());
    team.for_each(a.count() + b.count(), [&](std::size_t index, unsigned) {
        index < a.count() ? a.pack(index) : b.pack(index - a.count());
    });
    team.for_each(ceil_div(a.count(), band) * b.count(), [&](std::size_t index, unsigned) {
        const std::size_t first = index / b.count() * band;
        const std::size_t left = index % b.count() * tile_cols;
        for (std::size_t panel = first; panel < std::min(first + band, a.count()); ++panel) {
            const std::size_t top = panel * tile_rows;
            Tile tile;
            multiply(a[panel], b[index % b.count()], a.pairs(), tile);
            store(tile, static_cast<std::int32_t>(product.alpha),
                  static_cast<std::int32_t>(product.beta),
                  c.part(top, left, std::min(tile_rows, c.rows - top),
                         std::min(tile_cols, c.cols - left)));
        }
    });
}

} // namespace
} // namespace het::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace het::core::cpu {

HWY_EXPORT(run);

void gemm_i8(const Product &product, Team &team) { HWY_DYNAMIC_DISPATCH(run)(product, team); }

} // namespace het::core::cpu
#endif
