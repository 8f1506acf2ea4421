// SPDX-License-Identifier: MIT
// Whether time and memory follow the live work, or the history.
#include "graph.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <random>

namespace bench::graph {
namespace {

struct Cost {
    double seconds; ///< for each unit of work
    double bytes;   ///< of the heap that is still in use once the work is done
};

double heap_bytes() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

Cost cost_of(std::size_t units, const Run &run) {
    const double before = heap_bytes();
    const double seconds = seconds_of(run);
    return {seconds / static_cast<double>(units), heap_bytes() - before};
}

Cost read_crops(std::size_t count) {
    constexpr std::size_t side = 2048;
    constexpr std::size_t crop = 224;
    het::Context context;
    const het::Buffer<float> image(context, side, side);
    std::mt19937 random(count);
    return cost_of(count, [&] {
        for (std::size_t index = 0; index < count; ++index) {
            const het_rect rect{random() % (side - crop), random() % (side - crop), crop, crop};
            het::check(het_buffer_acquire(image.get(), &rect, HET_READ));
        }
    });
}

Cost rows_then_columns(std::size_t n) {
    het::Context context;
    const het::Buffer<float> a(context, n, n);
    const auto add =
        het::cpu_kernel("add", [](het::Item i, het::InOut<float> x) { x(i.y, i.x) += 1; });
    const Cost cost = cost_of(n * n, [&] {
        for (std::size_t row = 0; row < n; ++row) {
            context.submit(add, {n, 1}, a.tile(row, 0, 1, n));
        }
        for (std::size_t col = 0; col < n; ++col) {
            context.submit(add, {1, n}, a.tile(0, col, n, 1));
        }
        context.wait();
    });
    expect_same(a.read(), std::vector<float>(n * n, 2), "rows and then columns");
    return cost;
}

void compare(Report &report, const std::string &name, Cost (*run)(std::size_t), std::size_t size) {
    std::array<Cost, 2> costs{};
    const auto trial = [&](std::size_t index, std::size_t of) {
        return [&costs, run, index, of] { return (costs.at(index) = run(of)).seconds; };
    };
    const auto times = in_turns({trial(0, size), trial(1, 10 * size)}, 5);
    report.add(fmt::format("{}, {} over {}", name, 10 * size, size), times[1] / times[0],
               Bound::at_most, 1.5,
               fmt::format("{:.1f} and {:.1f} ns; the heap keeps {:.0f} and {:.0f} kB",
                           times[1] * 1e9, times[0] * 1e9, costs[1].bytes / 1e3,
                           costs[0].bytes / 1e3));
}

} // namespace

void growth(Report &report) {
    compare(report, "growth: time a crop read", read_crops, 4000);
    compare(report, "growth: time an element, rows then columns, n", rows_then_columns, 200);
}

} // namespace bench::graph
