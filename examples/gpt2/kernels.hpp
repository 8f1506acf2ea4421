// SPDX-License-Identifier: MIT
// GPT-2's layers as kernels. kernels.cl says what each does.
#pragma once

#include <het/het.hpp>

namespace gpt2 {

inline constexpr std::size_t head_size = 64, max_context = 1024;

/// What `linear` does with its sum.
enum class Ending : std::uint8_t { store, gelu, add };

struct Kernels {
    using In = het::In<float>;
    using Out = het::Out<float>;
    using InOut = het::InOut<float>;

    het::Kernel<int, int, int, het::In<int>, het::In<int>, In, In, Out> embed;
    het::Kernel<int, float, In, In, Out> normalise;
    het::Kernel<int, int, int, int, In, In, In, InOut> linear;
    het::Kernel<int, int, int, het::In<int>, In, InOut, Out> attend;
    het::Kernel<int, int, int, In, het::InOut<int>, het::InOut<int>, het::Out<int>> pick;
};

Kernels make_kernels();

} // namespace gpt2
