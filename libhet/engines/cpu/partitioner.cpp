// SPDX-License-Identifier: MIT
#include "engines/cpu/partitioner.hpp"

namespace het::core::cpu {
namespace {

/// This many chunks balance the load when work-items differ in cost.
constexpr std::uint64_t chunks_per_core = 8;

/// The outermost dimension with `wanted` work-groups, or else the one with the most.
unsigned dimension_to_cut(const Slice &slice, std::uint64_t wanted) {
    unsigned best = 2;
    for (unsigned dim = 2; dim-- > 0 && slice.groups(best) < wanted;) {
        best = slice.groups(dim) > slice.groups(best) ? dim : best;
    }
    return best;
}

} // namespace

void Partitioner::for_each(const Slice &slice, Team &team, unsigned width, const Body &body) {
    const std::uint64_t wanted = width > 1 ? width * chunks_per_core : 1;
    const unsigned dim = dimension_to_cut(slice, wanted);
    const auto step = ceil_div(slice.groups(dim), wanted);
    const std::size_t chunks = ceil_div(slice.groups(dim), step);
    std::atomic<Clock::rep> busy{0};
    const auto run_chunk = [&](std::size_t index, unsigned member) {
        const auto start = Clock::now();
        body(slice.cut(dim, index * step, (index + 1) * step), member,
             index == 0 || index == chunks / 2 || index == chunks - 1);
        busy.fetch_add((Clock::now() - start).count(), std::memory_order_relaxed);
    };
    team.for_each(chunks, std::cref(run_chunk));
    seconds_per_item_.store(Seconds(Clock::duration(busy)).count() /
                                static_cast<double>(slice.items()),
                            std::memory_order_relaxed);
}

} // namespace het::core::cpu
