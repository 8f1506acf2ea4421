// SPDX-License-Identifier: MIT
// The CPU's variants. One core does all lanes of a row, so they look only at a part's y.
#include "gpt2/kernels.hpp"

#include "gpt2/dots.hpp"

#include <cmath>
#include <numeric>

namespace gpt2 {
namespace {

using het::In;
using het::InOut;
using het::Out;
using het::Part;

constexpr const char *source =
#include "kernels.inc"
    ;

constexpr auto embed = [](het::Item at, int, int, int, In<int> tokens, In<int> position,
                          In<float> words, In<float> places, Out<float> x) {
    const std::size_t place = position[0] + at.y;
    x(at.y, at.x) = words(tokens[place], at.x) + places(place, at.x);
};

constexpr auto normalise = [](Part part, int width, float epsilon, In<float> x, In<float> affine,
                              Out<float> y) {
    for (std::size_t token = part.begin.y; token < part.end.y; ++token) {
        const float *const row = &x(token, 0);
        const float mean = std::reduce(row, row + width) / static_cast<float>(width);
        const float squares = std::transform_reduce(
            row, row + width, 0.0F, std::plus(), [&](float v) { return (v - mean) * (v - mean); });
        const float scale = 1 / std::sqrt((squares / static_cast<float>(width)) + epsilon);
        for (int col = 0; col < width; ++col) {
            y(token, col) = ((row[col] - mean) * scale * affine(0, col)) + affine(1, col);
        }
    }
};

float ended(Ending ending, float sum, const float &before) {
    if (ending == Ending::gelu) {
        return sum * 0.5F * (1 + std::tanh(0.7978845608F * (sum + (0.044715F * sum * sum * sum))));
    }
    return ending == Ending::add ? before + sum : sum;
}

constexpr auto multiply = [](Part part, int count, int inputs, int outputs, int ending, In<float> x,
                             In<float> weights, In<float> bias, InOut<float> y) {
    const std::size_t end = std::min<std::size_t>(part.end.y, outputs);
    std::array<float, 4> sums{}; // so few rows stay in the first cache for all tokens
    for (std::size_t first = part.begin.y; first < end; first += sums.size()) {
        const auto some = std::span(sums).first(std::min(sums.size(), end - first));
        for (int token = 0; token < count; ++token) {
            dots(&weights(first, 0), inputs, {&x(token, 0), x.cols()}, some);
            for (std::size_t output = first; const float sum : some) {
                float &result = y(token, output);
                result = ended(static_cast<Ending>(ending), sum + bias[output++], result);
            }
        }
    }
};

constexpr auto attend = [](Part part, int count, int width, int, In<int> position, In<float> qkv,
                           InOut<float> cache, Out<float> y) {
    std::array<float, max_context> room;
    for (std::size_t head = part.begin.y; head < part.end.y; ++head) {
        float *const past = &cache(head, 0);
        for (int token = 0; token < count; ++token) {
            const std::size_t last = position[0] + token;
            const float *const query = &qkv(token, head * head_size);
            std::copy_n(query + width, head_size, past + (last * 2 * head_size));
            std::copy_n(query + width + width, head_size, past + (((last * 2) + 1) * head_size));

            const auto scores = std::span(room).first(last + 1);
            dots(past, 2 * head_size, {query, head_size}, scores);
            const float top = std::ranges::max(scores);
            float total = 0;
            std::array<float, head_size> sums{};
            for (const float *value = past + head_size; const float score : scores) {
                const float weight = std::exp((score - top) / 8);
                total += weight;
                for (std::size_t index = 0; index < head_size; ++index) {
                    sums[index] += weight * value[index];
                }
                value += 2 * head_size;
            }
            std::ranges::transform(sums, &y(token, head * head_size),
                                   [&](float sum) { return sum / total; });
        }
    }
};

constexpr auto pick = [](Part, int count, int, int choices, In<float> logits, InOut<int> tokens,
                         InOut<int> position, Out<int> next) {
    const float *const first = logits.data();
    position[0] += count;
    tokens[position[0]] = next[0] =
        static_cast<int>(std::max_element(first, first + choices) - first);
};

} // namespace

Kernels make_kernels() {
    return {het::cpu_kernel("embed", embed, source),
            het::cpu_kernel("normalise", normalise, source),
            het::cpu_kernel("linear", multiply, source), het::cpu_kernel("attend", attend, source),
            het::cpu_kernel("pick", pick, source)};
}

} // namespace gpt2
