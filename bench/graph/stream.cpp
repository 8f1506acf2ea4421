// SPDX-License-Identifier: MIT
// One job whose copies should hide behind its compute, against CUDA pipelines written by hand.
#include "../cuda.hpp"
#include "graph.hpp"
#include "kernels.hpp"

#include <fmt/core.h>

#include <map>

namespace bench::graph {
namespace {

constexpr std::size_t count = (256U << 20U) / sizeof(float);
constexpr double compute_s = 5e-3;

struct Schedule {
    std::size_t chunks;
    /// Whether the streams are for copying in, computing and copying out, or take chunks in turn.
    bool by_stage;
};

class Pipeline {
public:
    Pipeline(std::span<const float> in, std::span<float> out) : in_(in), out_(out) {
        cuda::copy(device_in_, in);
        for (int refinement = 0; refinement < 2; ++refinement) {
            rounds_ = static_cast<int>(rounds_ * compute_s / compute_time()) + 1;
        }
    }

    /// With which the kernel alone takes about `compute_s`.
    [[nodiscard]] int rounds() const { return rounds_; }

    [[nodiscard]] double compute_time() const {
        return race({[&] {
                        launch_churn(rounds_, device_in_.data(), device_out_.data(), count,
                                     streams_[0].get());
                        finish();
                    }},
                    0.005)[0];
    }

    void run(const Schedule &schedule) const {
        const std::size_t size = count / schedule.chunks;
        for (std::size_t chunk = 0; chunk < schedule.chunks; ++chunk) {
            const std::size_t at = chunk * size;
            const auto stream = [&](std::size_t stage) {
                return streams_.at(schedule.by_stage ? stage : chunk % streams_.size()).get();
            };
            cuda::check(cudaMemcpyAsync(device_in_.data() + at, &in_[at], size * sizeof(float),
                                        cudaMemcpyHostToDevice, stream(0)));
            order(stream(0), stream(1));
            launch_churn(rounds_, device_in_.data() + at, device_out_.data() + at, size, stream(1));
            order(stream(1), stream(2));
            cuda::check(cudaMemcpyAsync(&out_[at], device_out_.data() + at, size * sizeof(float),
                                        cudaMemcpyDeviceToHost, stream(2)));
        }
        finish();
    }

    [[nodiscard]] Schedule best_schedule() const {
        std::map<double, Schedule> trials;
        for (const std::size_t chunks : {4, 8, 16, 32, 64, 128}) {
            for (const bool by_stage : {false, true}) {
                const Schedule schedule{chunks, by_stage};
                trials.emplace(race({[&] { run(schedule); }}, 0.005)[0], schedule);
            }
        }
        return trials.begin()->second;
    }

private:
    using Event = cuda::Owned<cudaEvent_t, cudaEventDestroy>;

    /// A wait is for what the event holds at the time of the call, so one event serves for all.
    void order(cudaStream_t before, cudaStream_t after) const {
        if (before != after) {
            cuda::check(cudaEventRecord(event_.get(), before));
            cuda::check(cudaStreamWaitEvent(after, event_.get()));
        }
    }

    void finish() const {
        cuda::check(cudaGetLastError());
        for (const cuda::Stream &stream : streams_) {
            cuda::check(cudaStreamSynchronize(stream.get()));
        }
    }

    std::span<const float> in_;
    std::span<float> out_;
    cuda::OnDevice<float> device_in_{count}, device_out_{count};
    std::array<cuda::Stream, 3> streams_{cuda::make_stream(), cuda::make_stream(),
                                         cuda::make_stream()};
    Event event_ = cuda::make<Event>(cudaEventCreateWithFlags, unsigned{cudaEventDisableTiming});
    int rounds_ = 1000;
};

} // namespace

void streamed_kernel(Report &report) {
    const std::string name = "streamed kernel: time over three streams";
    het::Context context;
    const auto gpu = cuda::gpu_or_skip(report, context, name);
    if (!gpu) {
        return;
    }
    cuda::open_all(context);
    const cuda::Pinned<float> ins(count);
    const cuda::Pinned<float> outs(count);
    const cuda::Pinned<float> direct(count);
    std::ranges::copy(random_floats(count, 1), ins.begin());
    const Pipeline by_hand(ins, direct);
    const Schedule schedule = by_hand.best_schedule();

    const auto churn = churn_kernel();
    het::Buffer<float> in(context, ins, 1, count, HET_BUFFER_PINNED);
    het::Buffer<float> out(context, outs, 1, count, HET_BUFFER_PINNED);
    const auto through_het = [&](het::Device device) {
        in.update(); // as if the host had new input
        het::Event event = context.submit(churn, {.range = count, .device = device},
                                          by_hand.rounds(), in.each(), out.each());
        out.read();
        return event;
    };
    het::Event last;
    const auto times = race({[&] { last = through_het({}); }, [&] { by_hand.run(schedule); },
                             [&] { through_het(*gpu); }},
                            0.05);
    for (const het::Device device : {het::Device(), *gpu}) {
        std::ranges::fill(out.write(), 0);
        through_het(device);
        expect_same(out.read(), direct, "the streamed kernel");
    }
    report.add(name, times[0] / times[1], Bound::at_most, 1.1,
               fmt::format("{} on {}, and {} in {} chunks with a stream for each {}; {} if kept to "
                           "the GPU; compute alone {}",
                           duration(times[0]), placement_of(last), duration(times[1]),
                           schedule.chunks, schedule.by_stage ? "stage" : "third chunk",
                           duration(times[2]), duration(by_hand.compute_time())));
}

} // namespace bench::graph
