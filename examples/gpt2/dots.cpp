// SPDX-License-Identifier: MIT
#include "gpt2/dots.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gpt2/dots.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpt2::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Four rows at a time, which keeps four streams from memory going. Past the last, it is repeated.
void dots_of(const float *rows, std::size_t pitch, std::span<const float> x,
             std::span<float> sums) {
    const hn::ScalableTag<float> tag;
    for (std::size_t first = 0; first < sums.size(); first += 4) {
        const auto index = [&](std::size_t step) {
            return std::min(first + step, sums.size() - 1);
        };
        auto a = hn::Zero(tag);
        auto b = a;
        auto c = a;
        auto d = a;
        for (std::size_t col = 0; col < x.size(); col += hn::Lanes(tag)) {
            const auto factor = hn::LoadU(tag, &x[col]);
            a = hn::MulAdd(hn::LoadU(tag, rows + (index(0) * pitch) + col), factor, a);
            b = hn::MulAdd(hn::LoadU(tag, rows + (index(1) * pitch) + col), factor, b);
            c = hn::MulAdd(hn::LoadU(tag, rows + (index(2) * pitch) + col), factor, c);
            d = hn::MulAdd(hn::LoadU(tag, rows + (index(3) * pitch) + col), factor, d);
        }
        sums[index(0)] = hn::GetLane(hn::SumOfLanes(tag, a));
        sums[index(1)] = hn::GetLane(hn::SumOfLanes(tag, b));
        sums[index(2)] = hn::GetLane(hn::SumOfLanes(tag, c));
        sums[index(3)] = hn::GetLane(hn::SumOfLanes(tag, d));
    }
}

} // namespace
} // namespace gpt2::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpt2 {

HWY_EXPORT(dots_of);

void dots(const float *rows, std::size_t pitch, std::span<const float> x, std::span<float> sums) {
    HWY_DYNAMIC_DISPATCH(dots_of)(rows, pitch, x, sums);
}

} // namespace gpt2
#endif
