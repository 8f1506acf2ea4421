// SPDX-License-Identifier: MIT
#include "runtime/measure.hpp"

#include "graph/builtins.hpp"
#include "graph/request.hpp"

namespace het::core {
namespace {

using policy::Direction;

constexpr Seconds long_enough{3e-3};
constexpr std::uint64_t largest_matrix = 4096;
constexpr std::uint64_t largest_vector = 32U << 20U; ///< elements; two are beyond most caches
constexpr std::uint64_t largest_copy = 4U << 20U;

class Bench {
public:
    explicit Bench(const RunRequest &run) : run_(run) {}

    static Arg matrix(std::uint64_t rows, std::uint64_t cols, bool pinned = false) {
        const Shape shape{HET_F32, sizeof(float), rows, cols};
        return {.kind = HET_ARG_BUFFER,
                .type = HET_F32,
                .buffer = std::make_shared<Buffer>(shape, nullptr, pinned),
                .view = shape.whole()};
    }

    [[nodiscard]] Share host(const Arg &arg, Use use) const {
        return run_(make_host_request(arg.buffer, arg.view, use));
    }

    /// On the host, untouched pages would all be the kernel's one page of zeros.
    void fill(const Arg &arg) const {
        std::ignore = host(arg, HET_WRITE);
        std::fill_n(reinterpret_cast<float *>(arg.buffer->storage.host().address({})),
                    arg.view.area(), 1.5F);
    }

    [[nodiscard]] Share axpy(const Arg &x, const Arg &y) const {
        Arg alpha;
        alpha.set(HET_F32, 0.5F);
        return run_(make_request(find_builtin("axpy"), {alpha, x, y}, {}));
    }

    [[nodiscard]] Share gemm(const Arg &a, const Arg &c) const {
        return run_(make_request(find_builtin("gemm"), {a, a, c}, {}));
    }

private:
    const RunRequest &run_;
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

void measure_compute(const Bench &bench, bool discrete, policy::DeviceProfile &profile) {
    Seconds time{};
    for (std::uint64_t n = 64; n <= largest_matrix && time < long_enough; n *= 2) {
        const Arg a = Bench::matrix(n, n);
        const Arg c = Bench::matrix(n, n);
        if (!discrete) {
            bench.fill(a);
        }
        time = best_of(3, [&] { return bench.gemm(a, c).run; });
        profile.flops = 2.0 * static_cast<double>(n * n * n) / time.count();
    }
}

void measure_memory(const Bench &bench, bool discrete, policy::DeviceProfile &profile) {
    Seconds time{};
    for (std::uint64_t n = largest_vector / 256; n <= largest_vector && time < long_enough;
         n *= 4) {
        const Arg x = Bench::matrix(1, n);
        const Arg y = Bench::matrix(1, n);
        if (!discrete) {
            std::ignore = bench.axpy(y, x);
        }
        time = best_of(3, [&] { return bench.axpy(x, y).run; });
        profile.bytes_per_s = 3.0 * sizeof(float) * static_cast<double>(n) / time.count();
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
        profile.link_bytes_per_s.at(link_kind(Direction::upload, pinned)) = bytes / up.count();
        profile.link_bytes_per_s.at(link_kind(Direction::download, pinned)) =
            bytes / std::max(down.count(), 1e-8);
    }
}

} // namespace

policy::DeviceProfile measure_device(policy::DeviceProfile profile, bool discrete,
                                     const RunRequest &run) {
    const Bench bench(run);
    measure_dispatch(bench, profile);
    measure_compute(bench, discrete, profile);
    measure_memory(bench, discrete, profile);
    if (discrete) {
        measure_link(bench, false, profile);
        measure_link(bench, true, profile);
    }
    profile.start = std::max(profile.start, Seconds(1e-9));
    profile.origin = HET_MEASURED;
    return profile;
}

} // namespace het::core
