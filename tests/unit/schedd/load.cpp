// SPDX-License-Identifier: MIT
// het-test-load CONTEXTS [DEVICE]: keeps each context busy with jobs that would fill the cores, but
// sleep, so that they take as long on a loaded machine. With a DEVICE the jobs are matrix products.
// For each line of input it prints how many jobs have finished. The line "exec" makes it another
// program. At the end of the input, it fails unless every job has run exactly once.
#include <het/het.hpp>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <iostream>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;

std::atomic<long> finished = 0;
std::atomic<bool> failed = false;

/// With two outstanding.
template <class Submit> int repeat(const std::stop_token &stop, const Submit &submit) {
    int count = 1;
    het::Event older = submit();
    for (; !stop.stop_requested(); ++count, ++finished) {
        std::exchange(older, submit()).wait();
    }
    older.wait();
    ++finished;
    return count;
}

void sleep_on_cores(const std::stop_token &stop) {
    constexpr std::size_t items = 2;
    het::Context context(
        {.struct_size = sizeof(het_context_desc), .engines = "cpu", .cpu_threads = 1});
    if (const char *const warning = het_context_warning(context.get())) {
        std::cerr << warning << '\n';
    }
    const auto step = het::cpu_kernel("step", [](het::Item i, het::InOut<int> counts) {
        std::this_thread::sleep_for(2ms);
        ++counts[i];
    });
    const het::Buffer<int> counts(context, items);
    const int jobs = repeat(
        stop, [&] { return context.submit(step, {.range = items, .group = 1}, counts.each()); });
    failed = std::cmp_not_equal(std::ranges::count(counts.read(), jobs), items) || failed;
}

void multiply(const std::stop_token &stop, const std::string &name) {
    constexpr std::size_t side = 1024;
    het::Context context;
    const het::Job job{.device = context.device(name)};
    het::Buffer<float> a(context, side, side);
    const het::Buffer<float> c(context, side, side);
    std::ranges::fill(a.write(), 1);
    repeat(stop, [&] { return het::gemm<float>(context, a, a, c, {}, job); });
    failed = std::cmp_not_equal(std::ranges::count(c.read(), side), side * side) || failed;
}

} // namespace

int main(int argc, char **argv) {
    std::deque<std::jthread> threads;
    for (int count = std::stoi(argv[1]); count > 0; --count) {
        argc > 2 ? threads.emplace_back(multiply, argv[2]) : threads.emplace_back(sleep_on_cores);
    }
    for (std::string line; std::getline(std::cin, line);) {
        if (line == "exec") {
            execlp("cat", "cat", nullptr);
        }
        std::cout << finished << '\n' << std::flush;
    }
    for (std::jthread &thread : threads) {
        thread.request_stop();
    }
    threads.clear();
    std::cout << finished << '\n';
    return failed ? 1 : 0;
}
