// SPDX-License-Identifier: MIT
// Small kernels that each need the one before, against plain launches and a CUDA graph.
#include "../cuda.hpp"
#include "graph.hpp"
#include "kernels.hpp"

#include <fmt/core.h>

#include <numeric>

namespace bench::graph {
namespace {

constexpr Word links = 1000;
constexpr std::size_t words = 256;

/// Every run starts from the same values on the host, and is checked there.
class Values {
public:
    Values() {
        reset(expected_);
        for (Word &value : expected_) {
            for (Word link = 0; link < links; ++link) {
                value = advanced(value, link);
            }
        }
    }

    static void reset(std::span<Word> values) { std::iota(values.begin(), values.end(), 0); }

    void check(std::span<const Word> values) const {
        if (!std::ranges::equal(values, expected_)) {
            throw std::runtime_error("the chain of kernels gave a wrong result");
        }
    }

private:
    std::array<Word, words> expected_{};
};

class ByHand {
public:
    ByHand() {
        launch(); // loads the kernel, which can't be done during a capture
        cuda::check(cudaStreamSynchronize(stream_.get()));
        cuda::check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal));
        launch();
        const auto graph = cuda::make<cuda::Owned<cudaGraph_t, cudaGraphDestroy>>(
            [&](cudaGraph_t *made) { return cudaStreamEndCapture(stream_.get(), made); });
        graph_ = cuda::make<Executable>(cudaGraphInstantiate, graph.get(), 0ULL);
    }

    void run(bool as_graph) const {
        Values::reset(host_);
        cuda::check(cudaMemcpyAsync(device_.data(), host_.data(), host_.size_bytes(),
                                    cudaMemcpyHostToDevice, stream_.get()));
        if (as_graph) {
            cuda::check(cudaGraphLaunch(graph_.get(), stream_.get()));
        } else {
            launch();
        }
        cuda::check(cudaMemcpyAsync(host_.data(), device_.data(), host_.size_bytes(),
                                    cudaMemcpyDeviceToHost, stream_.get()));
        cuda::check(cudaStreamSynchronize(stream_.get()));
        values_.check(host_);
    }

private:
    using Executable = cuda::Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

    void launch() const {
        for (Word link = 0; link < links; ++link) {
            launch_advance(link, device_.data(), words, stream_.get());
        }
        cuda::check(cudaGetLastError());
    }

    Values values_;
    cuda::Pinned<Word> host_{words};
    cuda::OnDevice<Word> device_{words};
    cuda::Stream stream_ = cuda::make_stream();
    Executable graph_;
};

std::string a_kernel(const std::vector<double> &times) {
    return fmt::format("{} and {} a kernel", duration(times[0] / links),
                       duration(times[1] / links));
}

} // namespace

void kernel_chain(Report &report) {
    het::Context context;
    const auto gpu = cuda::gpu_or_skip(report, context, "kernel chain against launches");
    if (!gpu) {
        return;
    }
    gpu->open();
    const ByHand by_hand;

    const Values values;
    const auto advance = advance_kernel();
    const cuda::Pinned<Word> memory(words);
    het::Buffer<Word> buffer(context, memory, 1, words, HET_BUFFER_PINNED);
    const Run submit = [&] {
        const het::Job job{.range = words, .device = *gpu};
        for (Word link = 0; link < links; ++link) {
            context.submit(advance, job, link, buffer.each());
        }
    };
    const auto through_het = [&](const Run &queue) {
        Values::reset(buffer.write());
        queue();
        values.check(buffer.read());
    };

    std::vector<double> submitting;
    const auto launched =
        race({[&] { through_het([&] { submitting.push_back(seconds_of(submit)); }); },
              [&] { by_hand.run(false); }});
    report.add("kernel chain: time over raw launches", launched[0] / launched[1], Bound::at_most,
               0.7,
               fmt::format("{}; submitting takes {}", a_kernel(launched),
                           duration(median(submitting) / links)));

    const het::Graph graph(context, submit);
    const Run replay = [&] { through_het([&] { graph.replay(); }); };
    for (int warm = 0; warm < 4; ++warm) {
        replay();
    }
    const auto replayed = race({replay, [&] { by_hand.run(true); }});
    report.add("replayed chain: time over a CUDA graph", replayed[0] / replayed[1], Bound::at_most,
               1.2, fmt::format("{}; launches: {}", a_kernel(replayed), graph.info().launches));
}

} // namespace bench::graph
