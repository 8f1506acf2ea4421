// SPDX-License-Identifier: MIT
#include "engines/cpu/pieces.hpp"

namespace het::core::cpu {
namespace {

/// Enough to even out work-items of unlike cost.
constexpr std::uint64_t pieces_per_core = 8;

/// The outermost dimension with `wanted` work-groups, or else the one with the most.
unsigned dimension_to_cut(const Slice &slice, std::uint64_t wanted) {
    unsigned best = 2;
    for (unsigned dim = 2; dim-- > 0 && slice.groups(best) < wanted;) {
        best = slice.groups(dim) > slice.groups(best) ? dim : best;
    }
    return best;
}

} // namespace

void Pieces::for_each(const Slice &slice, Team &team, unsigned width, const Body &body) {
    const std::uint64_t wanted = width > 1 ? width * pieces_per_core : 1;
    const unsigned dim = dimension_to_cut(slice, wanted);
    const auto step = ceil_div(slice.groups(dim), wanted);
    const std::size_t pieces = ceil_div(slice.groups(dim), step);
    std::atomic<Clock::rep> busy{0};
    const auto run_piece = [&](std::size_t index, unsigned member) {
        const auto start = Clock::now();
        body(slice.cut(dim, index * step, (index + 1) * step), member,
             index == 0 || index == pieces / 2 || index == pieces - 1);
        busy.fetch_add((Clock::now() - start).count(), std::memory_order_relaxed);
    };
    team.for_each(pieces, std::cref(run_piece));
    seconds_per_item_.store(Seconds(Clock::duration(busy)).count() /
                                static_cast<double>(slice.items()),
                            std::memory_order_relaxed);
}

} // namespace het::core::cpu
