// SPDX-License-Identifier: MIT
// het-bench-guest [null] SIDE...   The guest's half of the driver's benchmarks. It prints lines of
// a name and a number. After "turn SIDE" it waits for the host to make the file turn.N.
#include "product.hpp"
#include "queue.hpp"

#include <fmt/core.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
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

void uploads() {
    constexpr std::uint64_t size = 4U << 20U;
    Queue queue;
    constexpr std::uint64_t huge_page = 2U << 20U;
    const auto pages = [](int advice) {
        void *data = std::aligned_alloc(huge_page, size);
        check_call(madvise(data, size, advice), "can't choose a size of page");
        return std::unique_ptr<void, void (*)(void *)>(std::memset(data, 1, size), std::free);
    };
    const auto huge = pages(MADV_HUGEPAGE);
    const auto small = pages(MADV_NOHUGEPAGE);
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

void products(std::size_t side) {
    constexpr int rounds = 5;
    static unsigned turns = 0;
    het::Context context({.struct_size = sizeof(het_context_desc), .engines = "cpu,accel"});
    ResidentProduct product(context, "accel0", side);
    say(fmt::format("cold{}", side), product.cold());
    for (int round = 0; round < rounds; ++round) {
        say(fmt::format("warm{}", side), product.warm());
        say("turn", static_cast<double>(side));
        for (const auto file = fmt::format("turn.{}", turns++); !std::filesystem::exists(file);) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }
    product.check();
}

} // namespace
} // namespace bench

int main(int argc, char **argv) {
    try {
        for (const std::string word : std::span(argv, argc).subspan(1)) {
            if (word == "null") {
                bench::null_jobs();
                bench::uploads();
            } else {
                bench::products(std::stoul(word));
            }
        }
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-bench-guest: {}\n", error.what());
        return 1;
    }
}
