// SPDX-License-Identifier: MIT
// The packing and the innermost loops of packed_gemm(). Highway compiles this file once for each
// instruction set.

#include "kernels/cpu/gemm_schedule.hpp"

#include <het/half.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/packed_gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace het::core::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `visit` with `matrix`'s elements, which are T or narrower.
template <class T> HWY_INLINE void with_elements(const Strided &matrix, const auto &visit) {
    if (matrix.type == HET_F16) {
        visit(reinterpret_cast<Float16 *>(matrix.data));
    } else if (matrix.type == HET_BF16) {
        visit(reinterpret_cast<BFloat16 *>(matrix.data));
    } else {
        visit(reinterpret_cast<T *>(matrix.data));
    }
}

/// Copies `from` into rows that are `Pitch` apart.
template <std::size_t Pitch, class T> void pack(const Strided &from, T *HWY_RESTRICT to) {
    const std::size_t rows = from.rows;
    const std::size_t cols = from.cols;
    const std::size_t step = from.pitch;
    with_elements<T>(from, [&](const auto *HWY_RESTRICT elements) HWY_ATTR {
        if (!from.stored_by_rows) {
            for (std::size_t col = 0; col < cols; ++col) {
                for (std::size_t row = 0; row < rows; ++row) {
                    to[(row * Pitch) + col] = elements[(col * step) + row];
                }
            }
            return;
        }
        for (std::size_t row = 0; row < rows; ++row) {
            if (cols == Pitch) {
                for (std::size_t col = 0; col < Pitch; ++col) {
                    to[(row * Pitch) + col] = elements[(row * step) + col];
                }
            } else {
                for (std::size_t col = 0; col < cols; ++col) {
                    to[(row * Pitch) + col] = elements[(row * step) + col];
                }
            }
        }
    });
}

/// The steps of a product whose sums have the type T.
template <class T> class Steps final : public GemmSteps {
    using Tag = hn::ScalableTag<T>;
    static constexpr std::size_t lanes = hn::MaxLanes(Tag());
    static constexpr std::size_t cache_line = 64 / sizeof(T);
    /// A tile's sums take three quarters of the vector registers.
    static constexpr std::size_t tile_rows = sizeof(T) * lanes == 64 || HWY_ARCH_ARM_A64 ? 12 : 6;
    static constexpr std::size_t tile_vectors = 2;
    static constexpr std::size_t tile_cols = tile_vectors * lanes;
    static constexpr std::size_t most_depth =
        1536 / sizeof(T); ///< so that a's panel stays in the first cache
    /// The padding keeps a panel's rows in different cache sets.
    static constexpr std::size_t a_pitch = most_depth + cache_line;

public:
    explicit Steps(const Product &product)
        : GemmSteps({tile_rows, tile_cols, most_depth, a_pitch, sizeof(T)}), product_(product) {}

    void pack_a(const Rect &part, std::byte *panels) const override {
        T *const to = reinterpret_cast<T *>(panels);
        // A few columns at a time, since a transposed factor is written across the rows.
        const std::size_t step = product_.a.stored_by_rows ? part.cols : cache_line;
        for (std::size_t left = 0; left < part.cols; left += step) {
            pack<a_pitch>(product_.a.part(part.row, part.col + left, part.rows,
                                          std::min(step, part.cols - left)),
                          to + left);
        }
        std::fill(to + (part.rows * a_pitch),
                  to + (ceil_div(part.rows, tile_rows) * tile_rows * a_pitch), 0);
    }

    void pack_b(const Rect &part, std::byte *panels) const override {
        constexpr std::size_t step = 16;
        T *const to = reinterpret_cast<T *>(panels);
        if (const std::size_t edge = part.cols % tile_cols; edge != 0) {
            std::fill_n(to + ((part.cols - edge) * part.rows), tile_cols * part.rows, 0);
        }
        for (std::size_t top = 0; top < part.rows; top += step) {
            for (std::size_t left = 0; left < part.cols; left += tile_cols) {
                pack<tile_cols>(product_.b.part(part.row + top, part.col + left,
                                                std::min(step, part.rows - top),
                                                std::min(tile_cols, part.cols - left)),
                                to + (left * part.rows) + (top * tile_cols));
            }
        }
    }

    void multiply(const Block &block) const override {
        const Rect &part = block.part;
        const Strided c = product_.c.part(part.row, part.col, part.rows, part.cols);
        const bool narrow = block.sums != nullptr;
        T *const sums = reinterpret_cast<T *>(narrow ? block.sums : c.data);
        const std::size_t pitch = narrow ? part.cols : c.pitch;
        const auto beta = static_cast<T>(block.first ? product_.beta : 1);
        if (narrow && block.first && beta != 0) {
            for_each_element(c, sums, [](T &sum, auto &element) HWY_ATTR { sum = element; });
        }
        constexpr std::size_t third = tile_rows / 3;
        constexpr std::array kernels{&Steps::multiply_tile<third>, &Steps::multiply_tile<2 * third>,
                                     &Steps::multiply_tile<tile_rows>};
        const auto *a = reinterpret_cast<const T *>(block.a);
        const auto *const b = reinterpret_cast<const T *>(block.b);
        for (std::size_t top = 0; top < part.rows; top += tile_rows, a += tile_rows * a_pitch) {
            const T *next_a = a + (tile_rows * a_pitch);
            const auto kernel = kernels.at((std::min(tile_rows, part.rows - top) - 1) / third);
            for (std::size_t left = 0; left < part.cols; left += tile_cols) {
                const Tile tile{sums + (top * pitch) + left, pitch,
                                std::min(tile_rows, part.rows - top),
                                std::min(tile_cols, part.cols - left)};
                (this->*kernel)(a, b + (left * block.depth), block.depth, beta, tile, next_a);
            }
        }
        if (narrow && block.last) {
            for_each_element(c, sums, []<class Element>(T &sum, Element &element) HWY_ATTR {
                element = Element(sum);
            });
        }
    }

private:
    struct Tile {
        T *data;
        std::size_t pitch, rows, cols;
    };

    static void for_each_element(const Strided c, T *HWY_RESTRICT sums, const auto &visit) {
        with_elements<T>(c, [&](auto *HWY_RESTRICT elements) HWY_ATTR {
            for (std::size_t row = 0; row < c.rows; ++row) {
                for (std::size_t col = 0; col < c.cols; ++col) {
                    visit(sums[(row * c.cols) + col], elements[(row * c.pitch) + col]);
                }
            }
        });
    }

    /// Meanwhile it prefetches what `ahead` points to, and advances that.
    template <std::size_t Rows>
    HWY_NOINLINE void multiply_tile(const T *a, const T *b, std::size_t depth, T beta,
                                    const Tile &c, const T *&ahead) const {
        std::array<decltype(hn::Zero(Tag())), Rows * tile_vectors> sums;
#pragma GCC unroll 32
        for (auto &sum : sums) {
            sum = hn::Zero(Tag());
        }
        const auto step = [&]() HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 32
            for (std::size_t index = 0; index < sums.size(); ++index) {
                sums[index] =
                    hn::MulAdd(hn::Set(Tag(), a[index / tile_vectors * a_pitch]),
                               hn::Load(Tag(), b + (index % tile_vectors * lanes)), sums[index]);
            }
#pragma GCC unroll 4
            for (std::size_t col = 0; col < tile_cols; col += cache_line) {
                __builtin_prefetch(b + (8 * tile_cols) + col);
            }
            ++a;
            b += tile_cols;
        };
        constexpr std::size_t unrolled = 4;
        const T *next = ahead;
        for (std::size_t row = 0; depth >= unrolled; depth -= unrolled, ++row) {
            if (row < c.rows) {
                for (std::size_t col = 0; col <= tile_cols; col += cache_line) {
                    __builtin_prefetch(c.data + (row * c.pitch) + col, 1, 2);
                }
            }
            __builtin_prefetch(next, 0, 2);
            next += cache_line / 2;
#pragma GCC unroll 4
            for (std::size_t index = 0; index < unrolled; ++index) {
                step();
            }
        }
        ahead = next;
        for (; depth > 0; --depth) {
            step();
        }

        const auto alpha = hn::Set(Tag(), static_cast<T>(product_.alpha));
        const bool whole = c.rows == Rows && c.cols == tile_cols;
        std::array<T, Rows * tile_cols> edge;
        T *const out = whole ? c.data : edge.data();
        const std::size_t pitch = whole ? c.pitch : tile_cols;
        const bool adds = whole && beta != 0;
#pragma GCC unroll 32
        for (std::size_t index = 0; index < sums.size(); ++index) {
            T *const to = out + (index / tile_vectors * pitch) + (index % tile_vectors * lanes);
            const auto scaled = hn::Mul(alpha, sums[index]);
            hn::StoreU(adds ? hn::MulAdd(hn::Set(Tag(), beta), hn::LoadU(Tag(), to), scaled)
                            : scaled,
                       Tag(), to);
        }
        if (!whole) {
            store_edge(edge.data(), beta, c);
        }
    }

    /// For a tile that c's edge cuts short.
    static void store_edge(const T *edge, T beta, const Tile &c) {
        for (std::size_t row = 0; row < c.rows; ++row) {
            for (std::size_t col = 0; col < c.cols; ++col) {
                T &sum = c.data[(row * c.pitch) + col];
                sum = edge[(row * tile_cols) + col] + (beta != 0 ? beta * sum : 0);
            }
        }
    }

    const Product &product_;
};

void run_packed_gemm(const Product &product, Team &team, unsigned width) {
    if (product.c.type == HET_F64) {
        run_schedule(product, Steps<double>(product), team, width);
    } else {
        run_schedule(product, Steps<float>(product), team, width);
    }
}

} // namespace
} // namespace het::core::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace het::core::cpu {

HWY_EXPORT(run_packed_gemm);

void packed_gemm(const Product &product, Team &team, unsigned width) {
    HWY_DYNAMIC_DISPATCH(run_packed_gemm)(product, team, width);
}

} // namespace het::core::cpu
#endif
