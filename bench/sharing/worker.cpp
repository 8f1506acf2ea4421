// SPDX-License-Identifier: MIT
// het-sharing-worker WAY: one of the programs that share a device. It answers each line of its
// input with a line of numbers. Times are in seconds, and moments on the steady clock.
//
//   class CLASS WEIGHT            nothing
//   size ITEMS                    nothing; it warms up with jobs of that many work-items
//   stream DEPTH START END        jobs a second, with so many outstanding
//   requests JOBS COUNT START END mean, median and p99 from submission, and p99 from arrival
//   check                         nothing, or it fails
#include "load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <random>
#include <thread>

namespace {

using bench::sharing::Load;
using Seconds = std::chrono::duration<double>;
using Figures = std::vector<double>;

double now() { return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }
void sleep_until(double moment) { std::this_thread::sleep_for(Seconds(moment - now())); }

template <class T> T next() {
    T value{};
    std::cin >> value;
    return value;
}

/// The job that straddles the end counts in proportion.
Figures stream(Load &load, unsigned depth, double start, double end) {
    sleep_until(start);
    for (unsigned job = 0; job < depth; ++job) {
        load.submit(true);
    }
    double jobs = 0;
    for (double before = start;; load.submit(true)) {
        load.wait();
        const double time = now();
        jobs += std::min((end - before) / (time - before), 1.0);
        if (before = time; time >= end) {
            break;
        }
    }
    for (unsigned job = 1; job < depth; ++job) {
        load.wait();
    }
    return {jobs / (end - start)};
}

double percentile(Figures values, double part) {
    std::ranges::sort(values);
    return values[static_cast<std::size_t>(std::ceil(part * static_cast<double>(values.size()))) -
                  1];
}

/// So many uniform moments are Poisson arrivals, given their count. They are served one by one.
Figures requests(Load &load, unsigned jobs, unsigned count, double start, double end) {
    std::mt19937_64 engine(count);
    Figures arrivals(count);
    std::ranges::generate(arrivals,
                          [&] { return std::uniform_real_distribution(start, end)(engine); });
    std::ranges::sort(arrivals);
    Figures service;
    Figures response;
    for (const double arrival : arrivals) {
        sleep_until(arrival);
        const double submitted = now();
        for (unsigned job = 1; job <= jobs; ++job) {
            load.submit(job == jobs);
        }
        load.wait();
        service.push_back(now() - submitted);
        response.push_back(now() - arrival);
    }
    return {std::reduce(service.begin(), service.end()) / count, percentile(service, 0.5),
            percentile(service, 0.99), percentile(response, 0.99)};
}

Figures obey(Load &load, const std::string &command) {
    if (command == "class") {
        const auto work_class = static_cast<het_class>(next<unsigned>());
        load.set_class(work_class, next<unsigned>());
    } else if (command == "size") {
        load.resize(next<std::size_t>());
        for (int round = 0; round < 6; ++round) {
            load.submit(true);
            load.wait();
        }
    } else if (command == "check") {
        load.check();
    } else {
        const auto jobs = next<unsigned>();
        const auto count = command == "requests" ? next<unsigned>() : 0;
        const auto start = next<double>();
        const auto end = next<double>();
        return count != 0 ? requests(load, jobs, count, start, end)
                          : stream(load, jobs, start, end);
    }
    return {};
}

} // namespace

int main(int argc, char **argv) {
    try {
        const auto load = bench::sharing::make_load(argc > 1 ? argv[1] : "");
        for (std::string command; std::cin >> command;) {
            std::cout << fmt::format("{}\n", fmt::join(obey(*load, command), " ")) << std::flush;
        }
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-sharing-worker: {}\n", error.what());
        return 1;
    }
    return 0;
}
