// SPDX-License-Identifier: MIT
// The example's tiled Cholesky from pinned host memory and back, and one potrf from pageable
// memory, against cuSOLVER on resident data.
#include "examples/cholesky.hpp"

#include "../cuda.hpp"
#include "graph.hpp"
#include "spd_matrix.hpp"

#include <cusolverDn.h>
#include <fmt/core.h>

#include <map>

namespace bench::graph {
namespace {

constexpr std::size_t n = 30'720;
constexpr std::size_t usual_side = 2048;

struct Problem {
    cuda::Pinned<float> memory{n * n};
    SpdMatrix matrix{memory, n};
};

/// A context, with its devices started and the four kernels loaded but never run.
class Solver {
public:
    explicit Solver(std::uint64_t device_memory_bytes = 0)
        : context_(het_context_desc{.struct_size = sizeof(het_context_desc),
                                    .device_memory_bytes = device_memory_bytes}),
          open_s_(seconds_of([&] { cuda::open_all(context_); })),
          load_s_(seconds_of([&] { load_kernels(); })) {}

    [[nodiscard]] std::string start_up() const {
        return fmt::format("starting devices {}, loading kernels {}", duration(open_s_),
                           duration(load_s_));
    }
    [[nodiscard]] het::Context &context() { return context_; }

private:
    void load_kernels() {
        using het::AnyKernel;
        const het::Buffer<float> a(context_, usual_side, usual_side);
        const het::Buffer<float> b(context_, usual_side, usual_side);
        const het::Buffer<float> c(context_, usual_side, usual_side);
        context_.explain(AnyKernel::builtin("potrf"), {}, a);
        context_.explain(AnyKernel::builtin("trsm"), {}, a, b, false, true);
        context_.explain(AnyKernel::builtin("syrk"), {}, a, c, -1.0F, 1.0F);
        context_.explain(AnyKernel::builtin("gemm"), {}, a, b, c, -1.0F, 1.0F, false, true);
    }

    het::Context context_;
    double open_s_, load_s_;
};

/// One way for het to factor the matrix.
class Way {
public:
    Way(Solver &solver, const Problem &problem, het::Device device = {})
        : context_(solver.context()), matrix_(problem.matrix), device_(device),
          a_(context_, problem.memory, n, n, HET_BUFFER_PINNED) {}

    double operator()(std::size_t side = usual_side) {
        a_.update(); // no copy on a device is of use after this
        matrix_.restore(Part::lower);
        cholesky::Tiled<float> tiled(context_, a_, side, {.device = device_});
        const double seconds = seconds_of([&] {
            tiled.factor();
            a_.read();
        });
        matrix_.expect_factor(Part::lower, "the tiled Cholesky");
        describe(tiled.steps());
        return seconds;
    }

    /// Where the latest run's jobs ran, and what they moved.
    [[nodiscard]] const std::string &placement() const { return placement_; }

private:
    void describe(const std::vector<cholesky::Step> &steps) {
        std::map<std::string, double> jobs;
        double bytes = 0;
        for (const cholesky::Step &step : steps) {
            for (const het_share &share : step.event.shares()) {
                jobs[share.device] += share.share;
                bytes += static_cast<double>(share.bytes_moved);
            }
        }
        placement_.clear();
        for (const auto &[device, count] : jobs) {
            placement_ += fmt::format("{:.4g} jobs on {}, ", count, device);
        }
        placement_ += fmt::format("which moved {:.2f} GB", bytes * 1e-9);
    }

    het::Context &context_;
    const SpdMatrix &matrix_;
    het::Device device_;
    het::Buffer<float> a_;
    std::string placement_;
};

/// cuSOLVER, in whichever fill mode is faster. Making one overwrites the host's matrix.
class Vendor {
public:
    Vendor(std::span<float> memory, const SpdMatrix &matrix, std::int64_t order)
        : order_(order), original_(memory.size()), work_(memory.size()) {
        matrix.restore(Part::whole);
        cuda::copy(original_, memory);
        std::map<double, cublasFillMode_t> trials;
        for (const cublasFillMode_t mode : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
            choose(mode);
            (*this)();
            trials.emplace((*this)(), mode);
            cuda::copy(memory, work_);
            // It is column-major, so its lower triangle is our upper.
            matrix.expect_factor(mode == CUBLAS_FILL_MODE_LOWER ? Part::upper : Part::lower,
                                 "cuSOLVER");
        }
        choose(trials.begin()->second);
    }

    double operator()() {
        cuda::copy(work_, original_);
        return seconds_of([&] {
            cuda::check(cusolverDnXpotrf(handle_.get(), parameters_.get(), mode_, order_,
                                         CUDA_R_32F, work_.data(), order_, CUDA_R_32F,
                                         scratch_->data(), scratch_->size(), host_scratch_.data(),
                                         host_scratch_.size(), info_.data()));
            cuda::check(cudaStreamSynchronize(nullptr));
        });
    }

    [[nodiscard]] const char *mode() const {
        return mode_ == CUBLAS_FILL_MODE_LOWER ? "lower" : "upper";
    }

private:
    using Handle = cuda::Owned<cusolverDnHandle_t, cusolverDnDestroy>;
    using Parameters = cuda::Owned<cusolverDnParams_t, cusolverDnDestroyParams>;

    void choose(cublasFillMode_t mode) {
        mode_ = mode;
        std::size_t on_device = 0;
        std::size_t on_host = 0;
        cuda::check(cusolverDnXpotrf_bufferSize(handle_.get(), parameters_.get(), mode, order_,
                                                CUDA_R_32F, work_.data(), order_, CUDA_R_32F,
                                                &on_device, &on_host));
        scratch_ = std::make_unique<cuda::OnDevice<std::byte>>(std::max<std::size_t>(on_device, 1));
        host_scratch_.resize(on_host);
    }

    Handle handle_ = cuda::make<Handle>(cusolverDnCreate);
    Parameters parameters_ = cuda::make<Parameters>(cusolverDnCreateParams);
    std::int64_t order_;
    cuda::OnDevice<float> original_, work_;
    cuda::OnDevice<int> info_{1};
    std::unique_ptr<cuda::OnDevice<std::byte>> scratch_;
    std::vector<std::byte> host_scratch_;
    cublasFillMode_t mode_ = CUBLAS_FILL_MODE_LOWER;
};

/// Half of the tiles on and below the diagonal.
std::uint64_t half_the_data(std::size_t side) { return n * (n + side) / 2 * sizeof(float) / 2; }

bool has_gpu(const Report &report) {
    return cuda::gpu_or_skip(report, het::Context(), "tiled Cholesky").has_value();
}

void against_vendor(Report &report, const Problem &problem, Way &placed, double first,
                    const std::string &start_up) {
    Solver other;
    Way alone(other, problem, other.context().device("gpu0"));
    alone();
    Vendor vendor(problem.memory, problem.matrix, n);
    const auto times = in_turns({std::ref(placed), std::ref(alone), std::ref(vendor)}, 5);
    report.add("cholesky: time over resident cuSOLVER", times[0] / times[2], Bound::at_most, 1.35,
               fmt::format("{} in tiles of {}, and {} ({})", duration(times[0]), usual_side,
                           duration(times[2]), vendor.mode()));
    report.add("cholesky: first run over later ones", first / times[0], Bound::at_most, 1.3,
               fmt::format("{}; before it: {}", duration(first), start_up));
    report.add("cholesky: time over the GPU alone", times[0] / times[1], Bound::at_most, 1,
               fmt::format("{}; GPU alone {}", placed.placement(), duration(times[1])));
}

void under_a_cap(Report &report, const Problem &problem, Way &placed) {
    Solver small(half_the_data(usual_side));
    Way capped(small, problem);
    capped();
    const auto times = in_turns({std::ref(capped), std::ref(placed)}, 3);
    report.add(
        "cholesky: half the memory over all", times[0] / times[1], Bound::at_most, 2,
        fmt::format("{} and {}; {}", duration(times[0]), duration(times[1]), capped.placement()));
}

} // namespace

void tiled_cholesky(Report &report) {
    const bool whole = report.wants("gpu/cholesky/whole");
    const bool capped = report.wants("gpu/cholesky/capped");
    if ((!whole && !capped) || !has_gpu(report)) {
        return;
    }
    // het goes first, so that no direct call has started the GPU or loaded kernels for it.
    Solver solver;
    const Problem problem;
    Way placed(solver, problem);
    const double first = placed();
    if (whole) {
        against_vendor(report, problem, placed, first, solver.start_up());
    }
    if (capped) {
        under_a_cap(report, problem, placed);
    }
}

void one_potrf(Report &report) {
    constexpr std::size_t order = 20'000;
    const std::string name = "pageable potrf 20000: time over cuSOLVER";
    het::Context context;
    if (!cuda::gpu_or_skip(report, context, name)) {
        return;
    }
    std::vector<float> memory(order * order);
    const SpdMatrix matrix(memory, order);
    Vendor vendor(memory, matrix, order);
    std::string each;
    const Trial through_het = [&] {
        matrix.restore(Part::lower);
        const double seconds = seconds_of([&] {
            const het::Buffer a(context, memory, order, order);
            het::potrf(context, a);
            a.read();
        });
        matrix.expect_factor(Part::lower, "potrf");
        each += " " + duration(seconds);
        return seconds;
    };
    const auto times = in_turns({through_het, std::ref(vendor)}, 9);
    report.add(name, times[0] / times[1], Bound::at_most, 1.2,
               fmt::format("{} and {} ({}); in a new context:{}", duration(times[0]),
                           duration(times[1]), vendor.mode(), each));
}

void cholesky_sides(Report &report) {
    if (!has_gpu(report)) {
        return;
    }
    const Problem problem;
    Vendor vendor(problem.memory, problem.matrix, n);
    for (const std::size_t side : {1536, 2048, 2560, 3072, 3840}) {
        Solver solver;
        Way placed(solver, problem);
        placed(side);
        const auto times = in_turns({[&] { return placed(side); }, std::ref(vendor)}, 3);
        report.add(fmt::format("tiles of {}: time over cuSOLVER", side), times[0] / times[1],
                   fmt::format("{} and {}; {}", duration(times[0]), duration(times[1]),
                               placed.placement()));
    }
}

} // namespace bench::graph
