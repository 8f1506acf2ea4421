// SPDX-License-Identifier: MIT
// het-peer-NAME CASE JOBS THREADS [POLICY]   Measures one case, checks it, and prints one number.
#include "peer.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <map>
#include <stdexcept>
#include <thread>
#include <vector>

namespace peer {
namespace {

using namespace std::chrono_literals;

/// Threads count apart, since one shared counter would cost more than some runtimes' jobs.
struct alignas(64) Counter {
    std::atomic<std::size_t> jobs;
};
std::array<Counter, 1024> counters;
std::atomic<std::size_t> counters_used;

void expect(bool right) {
    if (!right) {
        throw std::runtime_error("the result is wrong");
    }
}

void expect_counted(std::size_t jobs) {
    std::size_t total = 0;
    for (Counter &counter : std::span(counters).first(counters_used)) {
        total += counter.jobs.exchange(0);
    }
    expect(total == jobs);
}

void expect_relaxed(const Grid &grid, std::size_t steps) {
    Grid serial;
    for (std::size_t step = 0; step < steps; ++step) {
        for (std::size_t i = 0; i < width; ++i) {
            relax(serial, step, i);
        }
    }
    expect(std::ranges::equal(grid[steps % 2], serial[steps % 2], {}, &Cell::value, &Cell::value));
}

double seconds_of(const std::function<void()> &run) {
    const auto begin = std::chrono::steady_clock::now();
    run();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
}

double resident_bytes() {
    double mapped = 0;
    double resident = 0;
    if (!(std::ifstream("/proc/self/statm") >> mapped >> resident)) {
        throw std::runtime_error("can't read /proc/self/statm");
    }
    return resident * static_cast<double>(getpagesize());
}

double independent(Runtime &runtime, std::size_t jobs) {
    const double seconds = seconds_of([&] { runtime.independent(jobs); });
    expect_counted(jobs);
    return seconds;
}

double one_by_one(Runtime &runtime, std::size_t jobs) {
    const double seconds = seconds_of([&] { runtime.one_by_one(jobs); });
    expect_counted(jobs);
    return seconds;
}

double chain(Runtime &runtime, std::size_t jobs) {
    Cell cell;
    const double seconds = seconds_of([&] { runtime.chain(cell, jobs); });
    expect(cell.value == jobs);
    return seconds;
}

double elements(Runtime &runtime, std::size_t jobs) {
    std::vector<Cell> cells(jobs);
    const double seconds = seconds_of([&] { runtime.elements(cells); });
    expect(std::ranges::all_of(cells, [](const Cell &cell) { return cell.value == 1; }));
    return seconds;
}

double stencil(Runtime &runtime, std::size_t jobs) {
    Grid grid;
    const double seconds = seconds_of([&] { runtime.stencil(grid, jobs / width, nullptr); });
    expect_relaxed(grid, jobs / width);
    return seconds;
}

/// The bytes by which the process grows while a whole stencil waits.
double pending(Runtime &runtime, std::size_t jobs) {
    Grid grid;
    std::atomic<bool> released = false;
    double grown = -resident_bytes();
    const Hold hold{[&] { released.wait(false); },
                    [&] {
                        grown += resident_bytes();
                        released = true;
                        released.notify_all();
                    }};
    runtime.stencil(grid, jobs / width, &hold);
    expect_relaxed(grid, jobs / width);
    return grown;
}

/// The cores that the process keeps busy, from 0.1 s after its last job.
double idle(Runtime &runtime, std::size_t jobs) {
    independent(runtime, jobs);
    std::this_thread::sleep_for(100ms);
    const std::clock_t before = std::clock();
    const double seconds = seconds_of([] { std::this_thread::sleep_for(500ms); });
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / seconds;
}

double measure(Runtime &runtime, const std::string &name, std::size_t jobs) {
    if (name == "start") { // the parent times the whole process
        return chain(runtime, jobs);
    }
    if (name == "idle") {
        return idle(runtime, jobs);
    }
    const std::map<std::string, double (*)(Runtime &, std::size_t)> for_each_job{
        {"independent", independent}, {"wait", one_by_one}, {"chain", chain},
        {"elements", elements},       {"stencil", stencil}, {"pending", pending}};
    const auto found = for_each_job.find(name);
    if (found == for_each_job.end()) {
        throw std::runtime_error("there is no case '" + name + "'");
    }
    // Enough to start the workers, and too few to leave a pool that the real run could live on.
    found->second(runtime, 16 * width);
    return found->second(runtime, jobs) / static_cast<double>(jobs);
}

} // namespace

void count_job() {
    thread_local std::atomic<std::size_t> &mine = counters.at(counters_used++).jobs;
    mine.store(mine.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

} // namespace peer

int main(int argc, char **argv) {
    if (argc < 4 || argc > 5) {
        std::fprintf(stderr, "usage: %s CASE JOBS THREADS [POLICY]\n", argv[0]);
        return 2;
    }
    alarm(120); // a runtime that hangs must not hang the whole benchmark
    try {
        const auto runtime = peer::start(std::stoul(argv[3]), argc > 4 ? argv[4] : "");
        std::printf("%.6g\n", peer::measure(*runtime, argv[1], std::stoul(argv[2])));
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
        return 1;
    }
}
