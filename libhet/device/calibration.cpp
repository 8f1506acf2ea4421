// SPDX-License-Identifier: MIT
#include "device/calibration.hpp"

#include "base/paths.hpp"
#include "device/probes.hpp"
#include "graph/builtins.hpp"
#include "memory/storage.hpp"

namespace het::core {
namespace {

using policy::Direction;

constexpr Seconds long_enough{3e-3};
constexpr std::uint64_t largest_matrix = 4096;
constexpr std::uint64_t largest_vector = 32U << 20U; ///< elements; two are beyond most caches
constexpr std::uint64_t largest_copy = 4U << 20U;
constexpr double fastest_link = 1e12; ///< bytes a second, for a device that computes in place

class Bench {
public:
    explicit Bench(const RunJob &run) : run_(run) {}

    static Arg matrix(std::uint64_t rows, std::uint64_t cols, bool pinned = false,
                      Type type = HET_F32) {
        const Shape shape{type, static_cast<std::uint32_t>(size_of(type)), rows, cols};
        return {.kind = HET_ARG_BUFFER,
                .type = type,
                .buffer = std::make_shared<StoredBuffer>(shape, nullptr, pinned),
                .view = shape.whole()};
    }

    [[nodiscard]] Share host(const Arg &arg, Use use) const {
        return run_(make_host_desc(arg.buffer, arg.view, use));
    }

    /// On the host, untouched pages would all be the kernel's one page of zeros.
    void fill(const Arg &arg) const {
        std::ignore = host(arg, HET_WRITE);
        constexpr std::byte normal_in_any_type{0x3f};
        std::fill_n(stored(arg).storage.host().address({}), arg.buffer->shape().bytes(),
                    normal_in_any_type);
    }

    [[nodiscard]] Share axpy(const Arg &x, const Arg &y) const {
        Arg alpha;
        alpha.set(HET_F32, 0.5F);
        return run_(make_desc(find_builtin("axpy"), {alpha, x, y}, {}));
    }

    [[nodiscard]] Share gemm(const Arg &a, const Arg &c) const {
        return run_(make_desc(find_builtin("gemm"), {a, a, c}, {}));
    }

    [[nodiscard]] Share launch(std::shared_ptr<const Kernel> kernel, ShortList<Arg> args,
                               std::uint64_t items, std::uint64_t group) const {
        return run_(make_desc(std::move(kernel), std::move(args),
                              {.dims = 1, .range = {items}, .group = {group}}));
    }

private:
    const RunJob &run_;
};

template <class Run> Seconds best_of(int times, const Run &run) {
    Seconds best = Seconds::max();
    while (times-- > 0) {
        best = std::min(best, run());
    }
    return std::max(best, Seconds(1e-8));
}

void measure_dispatch(const Bench &bench, policy::DeviceProfile &profile) {
    const Arg x = Bench::matrix(1, 16);
    const Arg y = Bench::matrix(1, 16);
    profile.least_run = best_of(4, [&] { return bench.axpy(x, y).run; });
    profile.dispatch = best_of(8, [&] {
        const auto start = Clock::now();
        const Seconds run = bench.axpy(x, y).run;
        return Seconds(Clock::now() - start) - run;
    });
}

double gemm_flops(const Bench &bench, bool discrete, Type type) {
    double flops = 0;
    Seconds time{};
    Seconds waited{}; // ends the growth even if the device's own account of its time is low
    for (std::uint64_t n = 64;
         n <= largest_matrix && time < long_enough && waited < 10 * long_enough; n *= 2) {
        const Arg a = Bench::matrix(n, n, false, type);
        const Arg c = Bench::matrix(n, n, false, type);
        if (!discrete) {
            bench.fill(a);
        }
        waited = Seconds::max();
        time = best_of(3, [&] {
            const auto start = Clock::now();
            const Seconds run = bench.gemm(a, c).run;
            waited = std::min<Seconds>(waited, Clock::now() - start);
            return run;
        });
        flops = 2.0 * static_cast<double>(n * n * n) / time.count();
    }
    return flops;
}

/// Returns the largest vector that it used, which is all zero and in the device's memory.
Arg measure_memory(const Bench &bench, bool discrete, policy::DeviceProfile &profile) {
    Arg y;
    Seconds time{};
    for (std::uint64_t n = largest_vector / 256; n <= largest_vector && time < long_enough;
         n *= 4) {
        const Arg x = Bench::matrix(1, n);
        y = Bench::matrix(1, n);
        if (!discrete) {
            std::ignore = bench.axpy(y, x);
        }
        time = best_of(3, [&] { return bench.axpy(x, y).run; });
        profile.bytes_per_s = 3.0 * sizeof(float) * static_cast<double>(n) / time.count();
    }
    return y;
}

class Prober {
public:
    Prober(const Bench &bench, const DeviceInfo &info, Arg zeros)
        : bench_(bench), native_(info.is_host_pool), float64_(info.float64),
          zeros_(std::move(zeros)),
          kernel_(native_ ? probes::native_kernel(info.units)
                          : probes::source_kernel(plugin_dir(), info.float64)),
          group_(native_ ? 1 : probes::group_items),
          items_(group_ * info.units * (info.kind == HET_DEVICE_CPU && !native_ ? 2 : 8)) {}

    policy::DeviceProfile measure(policy::DeviceProfile profile) {
        const auto items = static_cast<double>(items_);
        profile.memory_latency = step(probes::chase, group_);
        profile.divergence =
            std::max(step(probes::diverge, items_) / step(probes::converge, items_), 1.0);
        profile.atomic = step(probes::update, items_) / items;
        if (native_) {
            profile.barrier = step(probes::meet, 1);
            profile.barrier_items = 1e18; // the cores meet once for all their work-items
            profile.float64_flops = gemm_flops(bench_, false, HET_F64);
        } else {
            profile.barrier = step(probes::meet, items_) * (profile.lanes / items);
            profile.barrier_items = profile.lanes;
            if (float64_) {
                profile.float64_flops =
                    probes::float64_flops_per_step * items / step(probes::float64, items_).count();
            }
        }
        profile.probe_origin = HET_MEASURED;
        return profile;
    }

private:
    Seconds run(probes::Probe probe, std::uint64_t items, std::uint32_t steps) {
        ShortList<Arg> args{zeros_, words_};
        args[1].use = native_ && probe == probes::update ? HET_REDUCE_SUM : HET_UPDATE;
        const auto lines = static_cast<std::uint32_t>(zeros_.view.area() / probes::line_elements);
        // Each run starts elsewhere, so that it doesn't find the last one's lines in a cache.
        for (const std::uint32_t value : {std::uint32_t{probe}, steps, lines - 1, 7919 * ++runs_}) {
            args.emplace_back().set(HET_U32, value);
        }
        return bench_.launch(kernel_, std::move(args), items, group_).run;
    }

    /// The time of one step of all work-items, without that of the launch.
    Seconds step(probes::Probe probe, std::uint64_t items) {
        constexpr std::uint32_t most_steps = 1U << 22U;
        const Seconds empty = best_of(2, [&] { return run(probe, items, 0); });
        std::uint32_t steps = 4;
        // The limit holds even if the device's own account of its time doesn't grow.
        const auto limit = Clock::now() + std::chrono::milliseconds(50);
        while (steps < most_steps && run(probe, items, steps) < empty + (long_enough / 4) &&
               Clock::now() < limit) {
            steps *= 4;
        }
        const Seconds time = best_of(3, [&] { return run(probe, items, steps); });
        return std::max(time - empty, time / 2) / steps;
    }

    const Bench &bench_;
    bool native_;
    bool float64_;
    Arg zeros_;
    Arg words_ = Bench::matrix(1, probes::words, false, HET_U32);
    std::shared_ptr<const Kernel> kernel_;
    std::uint64_t group_;
    std::uint64_t items_;
    std::uint32_t runs_ = 0;
};

/// A device that can't run the probes keeps the figures that it has, and their origin.
policy::DeviceProfile with_probes(const Bench &bench, const Device &device, Arg zeros,
                                  const policy::DeviceProfile &profile) {
    try {
        return Prober(bench, device.info(), std::move(zeros)).measure(profile);
    } catch (const Error &error) {
        if (error.code() != ENOTSUP && error.code() != EINVAL) {
            throw;
        }
        return profile;
    }
}

void measure_link(const Bench &bench, bool pinned, policy::DeviceProfile &profile) {
    Seconds up{};
    for (std::uint64_t n = largest_copy / 256; n <= largest_copy && up < long_enough; n *= 4) {
        const Arg x = Bench::matrix(1, n);
        const Arg y = Bench::matrix(1, n, pinned);
        Seconds down = Seconds::max();
        up = best_of(3, [&] {
            bench.fill(y);
            const Seconds time = bench.axpy(x, y).transfer;
            down = std::min(down, bench.host(y, HET_READ).transfer);
            return time;
        });
        const auto bytes = static_cast<double>(n * sizeof(float));
        profile.link_bytes_per_s.at(link_kind(Direction::upload, pinned)) =
            std::min(bytes / up.count(), fastest_link);
        profile.link_bytes_per_s.at(link_kind(Direction::download, pinned)) =
            std::min(bytes / std::max(down.count(), 1e-8), fastest_link);
    }
}

} // namespace

policy::DeviceProfile measure_device(const Device &device, policy::DeviceProfile profile,
                                     const RunJob &run) {
    const Bench bench(run);
    const bool discrete = dynamic_cast<const DiscreteDevice *>(&device) != nullptr;
    measure_dispatch(bench, profile);
    profile.flops = gemm_flops(bench, discrete, HET_F32);
    profile.float64_flops = profile.flops / 2;
    Arg zeros = measure_memory(bench, discrete, profile);
    profile = with_probes(bench, device, std::move(zeros), profile);
    if (discrete) {
        measure_link(bench, false, profile);
        measure_link(bench, true, profile);
    } else {
        // Cores that have been idle are slow at first, which can spoil the first try.
        profile.flops = std::max(profile.flops, gemm_flops(bench, discrete, HET_F32));
    }
    profile.start = std::max(profile.start, Seconds(1e-9));
    profile.origin = HET_MEASURED;
    return profile;
}

double measure_both_ways(const DeviceInfo &device, const RunTogether &run) {
    const auto count = std::min<std::uint64_t>(16U << 20U, device.memory_bytes / 64);
    const Arg rising = Bench::matrix(1, count, true);
    const Arg falling = Bench::matrix(1, count, true);
    const Arg sum = Bench::matrix(1, 1, true);
    Arg one;
    one.set(HET_F32, 1.0F);
    Seconds least = Seconds::max();
    for (int round = 0; round < 6; ++round) {
        run({make_desc(find_builtin("axpy"), {one, rising, falling}, {})});
        run({make_host_desc(rising.buffer, rising.view, HET_UPDATE)});
        const auto start = Clock::now();
        if (!run({make_desc(find_builtin("reduce"), {rising, sum}, {}),
                  make_host_desc(falling.buffer, falling.view, HET_READ)})) {
            return 0;
        }
        least = std::min<Seconds>(least, Clock::now() - start);
    }
    return 2.0 * sizeof(float) * static_cast<double>(count) / least.count();
}

} // namespace het::core
