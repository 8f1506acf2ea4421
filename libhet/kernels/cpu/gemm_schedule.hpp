// SPDX-License-Identifier: MIT
// The order in which cores pack and multiply the parts of a product.
#pragma once

#include "kernels/cpu/product.hpp"

namespace het::core::cpu {

/// The parts of packed_gemm() that depend on the instruction set and the type of the sums.
class GemmSteps {
public:
    /// In elements. A tile is the part of c that fits the registers.
    struct Sizes {
        std::size_t tile_rows, tile_cols, most_depth;
        std::size_t a_pitch; ///< between packed rows of a
        std::size_t element_size;
    };
    /// A part of c, and the packed parts of a and b for `depth` steps along k.
    struct Block {
        Rect part;
        const std::byte *a, *b;
        std::size_t depth;
        bool first, last; ///< along k
        std::byte *sums;  ///< room for the part's sums, if c's elements are narrower than they are
    };

    explicit GemmSteps(const Sizes &given) : sizes(given) {}

    /// Each pads its part to whole tiles.
    virtual void pack_a(const Rect &part, std::byte *panels) const = 0;
    virtual void pack_b(const Rect &part, std::byte *panels) const = 0;
    virtual void multiply(const Block &block) const = 0;

    Sizes sizes;

protected:
    ~GemmSteps() = default;
};

void run_schedule(const Product &product, const GemmSteps &steps, Team &team, unsigned width);

} // namespace het::core::cpu
