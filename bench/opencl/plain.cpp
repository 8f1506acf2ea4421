// SPDX-License-Identifier: MIT
// het-plain-opencl cpu|gpu NAME DRIVER...
//
// Runs the same plain OpenCL calls on each driver in turn, for each kernel with NAME in its name.
// It prints a line for each measurement: its kind, the kernel, and the seconds on each driver.
#include "source/peer.hpp"

#include <fmt/format.h>

#include <deque>

namespace {

using namespace bench;
using namespace bench::source;
using namespace std::chrono_literals;
using Programs = std::deque<Peer::Program>;

/// As the dynamic loader does when a library is missing.
constexpr int driver_missing = 127;

/// These are steady-state times, so each driver first runs for a while untimed.
void measure(const char *kind, const char *name, const Programs &programs, int calls,
             const std::function<void(const Peer::Program &)> &run) {
    constexpr double warm_up_s = 0.3;
    constexpr int warm_up_runs = 4;
    std::vector<Run> rivals;
    for (const Peer::Program &program : programs) {
        rivals.emplace_back([&] { run(program); });
        double spent = 0;
        for (int count = 0; count < warm_up_runs || spent < warm_up_s; ++count) {
            spent += seconds_of(rivals.back());
        }
    }
    auto times = race(rivals, 0.03, 2ms);
    for (double &time : times) {
        time /= calls;
    }
    fmt::print("figure {} {} {}\n", kind, name, fmt::join(times, " "));
    std::fflush(stdout);
}

Programs programs_for(const std::vector<Peer> &peers, const Workload &workload,
                      const std::string &source) {
    Programs programs;
    for (const Peer &peer : peers) {
        programs.emplace_back(peer, workload, source);
    }
    return programs;
}

void empty_kernel(const std::vector<Peer> &peers) {
    constexpr int many = 2000;
    const Programs programs = programs_for(
        peers, {"empty", 1, 1, 1, 1, 1},
        "kernel void empty(int n, global float *x, global int *index, global float *y) {}");
    measure("enqueue", "empty", programs, many, [](const Peer::Program &program) {
        for (int count = 0; count < many; ++count) {
            program.enqueue({});
        }
        program.finish();
    });
    measure("finish", "empty", programs, 1, [](const Peer::Program &program) { program.run({}); });
}

void kernel(const std::vector<Peer> &peers, const Workload &workload) {
    const Programs programs = programs_for(peers, workload, kernels_source);
    const het::Range group = workload.usual_group();
    const auto compare = [&] {
        for (std::size_t index = 1; index < programs.size(); ++index) {
            expect_nearly_all_same(programs[0].result(), programs[index].result(), workload.name);
        }
    };
    measure("resident", workload.name, programs, 1,
            [&](const Peer::Program &program) { program.run(group); });
    compare();
    const std::vector<float> input = random_floats(workload.reals, 3);
    std::vector<float> output(workload.outputs);
    measure("trip", workload.name, programs, 1, [&](const Peer::Program &program) {
        program.write(input);
        program.enqueue(group);
        program.read(output);
    });
    compare();
}

/// A vendor's driver starts its device when a context is made. het does once work shows the need.
void start_devices(const std::vector<Peer> &peers, const Workload &workload) {
    constexpr double start_s = 3;
    for (const Peer::Program &program : programs_for(peers, workload, kernels_source)) {
        for (double spent = 0; spent < start_s;) {
            spent += seconds_of([&] { program.run(workload.usual_group()); });
        }
    }
}

int run(bool on_gpu, std::string_view filter, std::span<char *> drivers) {
    // het and SOCL both choose among devices, so they are told of just the peer's.
    setenv("OCL_ICD_VENDORS", on_gpu ? "libnvidia-opencl.so.1" : "libpocl.so.2", 1);
    setenv("STARPU_SILENT", "1", 1);
    if (!on_gpu) {
        setenv("HET_ENGINES", "cpu", 1);
        setenv("STARPU_OPENCL_ON_CPUS", "1", 1);
    }
    std::vector<Peer> peers;
    for (const char *driver : drivers) {
        auto peer = Peer::load(driver);
        if (!peer) {
            fmt::print("{} isn't installed, or has no device\n", driver);
            return driver_missing;
        }
        peers.push_back(std::move(*peer));
    }
    if (on_gpu) {
        start_devices(peers, workloads(on_gpu).front());
    }
    if (std::string_view("empty").find(filter) != std::string_view::npos) {
        empty_kernel(peers);
    }
    for (const Workload &workload : workloads(on_gpu)) {
        if (std::string_view(workload.name).find(filter) != std::string_view::npos) {
            kernel(peers, workload);
        }
    }
    return 0;
}

} // namespace

int main(int argc, char **argv) {
    if (argc < 4) {
        fmt::print(stderr, "usage: het-plain-opencl cpu|gpu NAME DRIVER...\n");
        return 2;
    }
    try {
        return run(std::string_view(argv[1]) == "gpu", argv[2], {argv + 3, argv + argc});
    } catch (const std::exception &error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
