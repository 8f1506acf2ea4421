// SPDX-License-Identifier: MIT
// het-bench-guest NAME...   The guest's half of the driver's benchmarks; see run_guest().
#include "product.hpp"
#include "queue.hpp"

#include <fmt/core.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

namespace bench {
namespace {

void say(const std::string &name, double value) { Report::note(fmt::format("{} {}", name, value)); }

template <class Params> drm_het_job job_of(drm_het_op op, const Params &params) {
    return {.op = op, .params = {sizeof params, 1, reinterpret_cast<std::uintptr_t>(&params)}};
}

void null_jobs() {
    constexpr unsigned batch = 64;
    constexpr unsigned batches = 16;
    constexpr unsigned depth = 2;
    Queue queue;
    const std::vector<drm_het_job> nothing(batch, {.op = DRM_HET_OP_NOP});
    const int disk = open("/dev/vda", O_RDONLY | O_DIRECT | O_CLOEXEC);
    check_call(disk, "can't open the null disk");
    alignas(4096) static std::array<char, 512> sector;
    const auto times = race(
        {[&] { queue.run(nothing.front()); },
         [&] { check_call(pread(disk, sector.data(), sector.size(), 0), "can't read the disk"); },
         [&] { queue.run_batches(nothing, batches, depth); }},
        0.3);
    close(disk);
    say("pair", times[0]);
    say("disk", times[1]);
    say("batched", times[2] / (batch * batches));
}

auto pages_of(std::size_t size, int advice) {
    constexpr std::uint64_t huge_page = 2U << 20U;
    std::unique_ptr<void, void (*)(void *)> data(std::aligned_alloc(huge_page, size), std::free);
    check_call(madvise(data.get(), size, advice), "can't choose a size of page");
    std::memset(data.get(), 1, size);
    return data;
}

void pointers() {
    constexpr std::uint64_t size = 4U << 20U;
    Queue queue;
    const auto huge = pages_of(size, MADV_HUGEPAGE);
    const auto small = pages_of(size, MADV_NOHUGEPAGE);
    queue.run(job_of(DRM_HET_OP_ALLOC, drm_het_alloc{1, DRM_HET_TYPE_U8, 1, 1, size}));
    const drm_het_copy staged{1, {0, 0, 1, size}, queue.make_buffer(size), 1, 0, size};
    const auto from = [&](const void *data) {
        drm_het_copy direct = staged;
        direct.handle = 0;
        direct.offset = reinterpret_cast<std::uintptr_t>(data);
        return [&queue, direct] { queue.run(job_of(DRM_HET_OP_UPLOAD, direct)); };
    };
    const auto times = race({[&] { queue.run(job_of(DRM_HET_OP_UPLOAD, staged)); },
                             from(huge.get()), from(small.get())});
    say("buffer", times[0]);
    say("huge", times[1]);
    say("small", times[2]);
}

void give_turn(const std::string &name) {
    static unsigned turns = 0;
    Report::note("turn " + name);
    for (const auto file = fmt::format("turn.{}", turns++); !std::filesystem::exists(file);) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

void take_turns(const std::string &name, int rounds, const Trial &trial) {
    for (int round = 0; round < rounds; ++round) {
        say(name, trial());
        give_turn(name);
    }
}

void upload() {
    constexpr std::uint64_t size = registered_upload_bytes;
    Queue queue;
    const auto pages = pages_of(size, MADV_HUGEPAGE);
    queue.run(job_of(DRM_HET_OP_ALLOC, drm_het_alloc{1, DRM_HET_TYPE_U8, 1, 1, size}));
    queue.run(job_of(DRM_HET_OP_REGISTER,
                     drm_het_register{2, DRM_HET_TYPE_U8, 1, 1, size,
                                      reinterpret_cast<std::uintptr_t>(pages.get())}));
    const drm_het_blit blit{2, 1, {0, 0, 1, size}};
    take_turns("upload", 3,
               [&] { return race({[&] { queue.run(job_of(DRM_HET_OP_BLIT, blit)); }}).front(); });
}

double device_attribute(const std::string &name) {
    std::ifstream file("/sys/class/accel/accel0/" + name);
    double value = 0;
    if (!(file >> value)) {
        throw std::runtime_error("can't read accel0's " + name);
    }
    return value;
}

/// het-devd fits its model to the first runs and rests. The host reads its counter around the last.
void energy() {
    het::Context context({.struct_size = sizeof(het_context_desc), .engines = "cpu,accel"});
    TimedProduct product(context, "accel0", 4096, TimedProduct::Memory::own);
    const auto run_and_rest = [&] {
        product.resident(1000);
        std::this_thread::sleep_for(std::chrono::seconds(1));
    };
    run_and_rest();
    run_and_rest();
    const double before = device_attribute("energy_uj");
    give_turn("counter");
    const double time = seconds_of(run_and_rest);
    give_turn("counter");
    say("jobs", (device_attribute("energy_uj") - before) / 1e6);
    say("idle", device_attribute("idle_mw") / 1e3 * time);
}

void products(const std::string &name) {
    constexpr int rounds = 7;
    het::Context context({.struct_size = sizeof(het_context_desc), .engines = "cpu,accel"});
    TimedProduct product(context, "accel0", name == "resident" ? 2048 : 4096,
                         name == "wrapped" ? TimedProduct::Memory::wrapped
                                           : TimedProduct::Memory::own);
    const auto round_trip = [&] { return product.round_trip(); };
    if (name == "resident") {
        take_turns(name, rounds, [&] { return product.resident(resident_count); });
    } else if (name == "wrapped") {
        take_turns(name, 3, round_trip);
    } else {
        take_turns("first", 1, round_trip);
        take_turns("trip", rounds, round_trip);
        give_turn("memory");
    }
}

} // namespace
} // namespace bench

int main(int argc, char **argv) {
    try {
        for (const std::string word : std::span(argv, argc).subspan(1)) {
            if (word == "null") {
                bench::null_jobs();
            } else if (word == "pointers") {
                bench::pointers();
            } else if (word == "upload") {
                bench::upload();
            } else if (word == "energy") {
                bench::energy();
            } else {
                bench::products(word);
            }
        }
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-bench-guest: {}\n", error.what());
        return 1;
    }
}
