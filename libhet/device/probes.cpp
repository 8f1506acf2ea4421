// SPDX-License-Identifier: MIT
#include "device/probes.hpp"

#include "base/thread.hpp"
#include "graph/builtins.hpp"
#include "source/compiler.hpp"

#include <fmt/core.h>

#include <barrier>
#include <bit>
#include <cstring>

namespace het::core::probes {
namespace {

constexpr const char *name = "het_probe";

// Each probe ends in a test that is never true, though no compiler can tell. That keeps it
// from dropping the work. next() has a full period modulo any power of two, so a chase visits every
// line.
constexpr const char *probes_source = R"(
uint next(uint state) { return state * 1664525u + 1013904223u; }

kernel void het_probe(global const float *zeros, global uint *words, uint probe, uint steps,
                      uint last_line, uint seed) {
    local float ring[GROUP];
    const uint id = get_global_id(0), place = get_local_id(0);
    float x = id;
    if (probe == CHASE && id == 0) {
        uint line = seed & last_line;
        for (uint step = 0; step < steps; ++step)
            line = (next(line) + as_uint(zeros[line * LINE])) & last_line;
        x = as_float(line);
    }
    if (probe == CONVERGE || probe == DIVERGE) {
        const uint mask = probe == DIVERGE ? 0x80000000u : 0, length = 16 + (last_line == 0);
        uint state = (id + seed) * 2654435761u;
        for (uint step = 0; step < steps; ++step) {
            state = next(state);
            if (state & mask) {
                for (uint i = 0; i < length; ++i) x = x * 0.5f + 1.0f;
            } else {
                for (uint i = 0; i < length; ++i) x = x * 0.25f + 2.0f;
            }
        }
    }
    if (probe == UPDATE) {
        for (uint step = 0; step < steps; ++step) atomic_add(&words[(id + step) % 16], 1u);
    }
#if HAS_FLOAT64
    if (probe == FLOAT64) {
        double8 v = (double8)(1, 2, 3, 4, 5, 6, 7, 8) + (double)id;
        for (uint step = 0; step < steps; ++step) v = v * 0.5 + 1.0;
        x = (float)(v.s0 + v.s1 + v.s2 + v.s3 + v.s4 + v.s5 + v.s6 + v.s7);
        
    }
#endif
    const uint pairs = probe == MEET ? steps / 2 : 0;
    for (uint pair = 0; pair < pairs; ++pair) {
        ring[place] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        x = ring[(place + 1) % GROUP];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (x < 0) words[0] = 0;
}
)";

std::uint32_t next(std::uint32_t state) { return (state * 1664525U) + 1013904223U; }

/// The native kernel's arguments.
struct Job {
    explicit Job(const het_call &call)
        : zeros(static_cast<const float *>(call.args[0].data)),
          words(static_cast<std::uint32_t *>(call.args[1].data)), probe(scalar(call, 2)),
          steps(scalar(call, 3)), last_line(scalar(call, 4)), seed(scalar(call, 5)) {}

    static std::uint32_t scalar(const het_call &call, std::size_t index) {
        std::uint32_t value = 0;
        std::memcpy(&value, call.args[index].data, sizeof value);
        return value;
    }

    const float *zeros;
    std::uint32_t *words;
    std::uint32_t probe, steps, last_line, seed;
};

float chase_lines(const Job &job) {
    std::uint32_t line = job.seed & job.last_line;
    for (std::uint32_t step = 0; step < job.steps; ++step) {
        const float zero = job.zeros[std::size_t{line} * line_elements];
        line = (next(line) + std::bit_cast<std::uint32_t>(zero)) & job.last_line;
    }
    return std::bit_cast<float>(line);
}

float branch(const Job &job, std::uint32_t id) {
    const std::uint32_t mask = job.probe == diverge ? 0x80000000U : 0;
    const std::uint32_t length = job.last_line == 0 ? 17 : 16; // unknown to the compiler
    std::uint32_t state = (id + job.seed) * 2654435761U;
    auto x = std::bit_cast<float>(id | 0x3f800000U);
    for (std::uint32_t step = 0; step < job.steps; ++step) {
        state = next(state);
        if ((state & mask) != 0) {
            for (std::uint32_t i = 0; i < length; ++i) {
                x = (x * 0.5F) + 1;
            }
        } else {
            for (std::uint32_t i = 0; i < length; ++i) {
                x = (x * 0.25F) + 2;
            }
        }
    }
    return x;
}

/// On threads of its own, as a pool doesn't promise to run any two tasks at once.
void meet_cores(std::uint32_t steps, unsigned cores) {
    std::barrier<> barrier(cores);
    const auto meet_often = [&] {
        for (std::uint32_t step = 0; step < steps; ++step) {
            barrier.arrive_and_wait();
        }
    };
    std::vector<std::jthread> threads;
    threads.reserve(cores);
    for (unsigned core = 1; core < cores; ++core) {
        try {
            threads.push_back(start_thread("het-probe", meet_often));
        } catch (const std::exception &) {
            barrier.arrive_and_drop();
        }
    }
    meet_often();
}

void run_item(const Job &job, std::uint32_t id, unsigned cores) {
    float result = 0;
    switch (job.probe) {
    case chase:
        result = chase_lines(job);
        break;
    case meet:
        meet_cores(job.steps, cores);
        break;
    case update:
        for (std::uint32_t step = 0; step < job.steps; ++step) {
            ++job.words[(id + step) % 16];
        }
        break;
    default:
        result = branch(job, id);
    }
    if (result < 0) {
        job.words[0] = 0;
    }
}

std::shared_ptr<const Kernel> finish(Kernel kernel) {
    kernel.name = name;
    kernel.params = {{"zeros", HET_ARG_BUFFER, HET_F32, HET_READ},
                     {"words", HET_ARG_BUFFER, HET_U32}};
    for (const char *scalar : {"probe", "steps", "last_line", "seed"}) {
        kernel.params.push_back({.name = scalar, .type = HET_U32, .size = sizeof(std::uint32_t)});
    }
    kernel.fingerprint = fingerprint_of(kernel);
    return std::make_shared<const Kernel>(std::move(kernel));
}

} // namespace

std::shared_ptr<const Kernel> source_kernel(const std::filesystem::path &plugin_dir,
                                            bool has_float64) {
    std::string text;
    const auto define = [&](const char *macro, std::uint32_t value) {
        text += fmt::format("#define {} {}\n", macro, value);
    };
    define("CHASE", chase);
    define("CONVERGE", converge);
    define("DIVERGE", diverge);
    define("MEET", meet);
    define("UPDATE", update);
    define("FLOAT64", float64);
    define("HAS_FLOAT64", has_float64 ? 1 : 0);
    define("LINE", line_elements);
    define("GROUP", group_items);
    return finish({.opencl = std::make_shared<const source::SourceKernel>(
                       source::Compiler::precompiled(plugin_dir),
                       source::Source{text + probes_source, name, "", false}),
                   .uses_groups = true});
}

std::shared_ptr<const Kernel> native_kernel(unsigned cores) {
    return finish({.cpu = [cores](het_call &call) {
        const Job job(call);
        for (auto id = call.begin[0]; id < call.end[0]; ++id) {
            run_item(job, static_cast<std::uint32_t>(id), cores);
        }
    }});
}

} // namespace het::core::probes
