// SPDX-License-Identifier: MIT
#include "engines/cuda/graph.hpp"

#include "engines/cuda/graph_builder.hpp"

#include <algorithm>
#include <set>

namespace het::core::cuda {
namespace {

/// A graph is no faster than single launches if it has fewer than this.
constexpr std::size_t least_in_a_graph = 3;

KernelProgram *as_kernels(const Step &step) { return dynamic_cast<KernelProgram *>(step.program); }

/// Steps that follow each other, as one graph if they can be.
class Segment {
public:
    Segment(std::span<const Step> steps, CUstream launches) : steps_(steps.begin(), steps.end()) {
        if (steps.size() < least_in_a_graph || as_kernels(steps.front()) == nullptr) {
            return;
        }
        std::ranges::transform(steps, std::inserter(programs_, programs_.end()), as_kernels);
        StreamLauncher stream(launches);
        reset(stream);
        try {
            graph_ = build();
            check(cuGraphUpload(graph_.get(), launches), "loading a graph");
        } catch (const Error &) {
            // Fall back to single launches. If the error isn't specific to graphs, they report it.
            graph_.reset();
        }
    }

    /// Launches with access checks run one by one, since each has its own ResultCheck.
    void enqueue(Checks checks, CUstream stream,
                 std::vector<CudaProgram::ResultCheck> &result_checks) const {
        if (graph_ && checks == Checks::none) {
            StreamLauncher launcher(stream);
            reset(launcher);
            check(cuGraphLaunch(graph_.get(), stream), "launching a graph");
            return;
        }
        for (const Step &step : steps_) {
            Launch launch = *step.launch;
            launch.checks = checks;
            if (auto result_check = step.program->enqueue(launch, stream)) {
                result_checks.push_back(std::move(result_check));
            }
        }
    }

private:
    void reset(Launcher &launcher) const {
        for (KernelProgram *program : programs_) {
            program->reset(launcher);
        }
    }

    [[nodiscard]] Executable build() const {
        GraphBuilder builder;
        try {
            for (const Step &step : steps_) {
                as_kernels(step)->submit(*step.launch, builder);
            }
        } catch (...) {
            reset(builder); // the programs must not take the nodes for having run
            throw;
        }
        reset(builder);
        return builder.instantiate();
    }

    std::vector<Step> steps_;
    std::set<KernelProgram *> programs_;
    Executable graph_;
};

class GraphProgram final : public CudaProgram {
public:
    GraphProgram(std::span<const Step> steps, CUstream launches) {
        const auto kind = [](const Step &step) { return as_kernels(step) != nullptr; };
        for (auto first = steps.begin(); first != steps.end();) {
            const auto last = std::ranges::find(first, steps.end(), !kind(*first), kind);
            segments_.emplace_back(std::span(first, last), launches);
            first = last;
        }
    }

    [[nodiscard]] bool fusable() const override { return false; }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        std::vector<ResultCheck> result_checks;
        // What the launches so far write to must outlive them.
        drain_on_failure(stream, [&] {
            try {
                for (const Segment &segment : segments_) {
                    segment.enqueue(launch.checks, stream, result_checks);
                }
            } catch (const LaunchRefused &refusal) {
                fail_launch(refusal, /*started=*/true);
            }
        });
        if (result_checks.empty()) {
            return {};
        }
        return [all = std::move(result_checks)] {
            for (const ResultCheck &result_check : all) {
                result_check();
            }
        };
    }

private:
    std::vector<Segment> segments_;
};

} // namespace

std::unique_ptr<CudaProgram> build_graph(std::span<const Step> steps, CUstream launches) {
    return std::make_unique<GraphProgram>(steps, launches);
}

} // namespace het::core::cuda
