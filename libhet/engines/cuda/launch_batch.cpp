// SPDX-License-Identifier: MIT
#include "engines/cuda/launch_batch.hpp"

namespace het::core::cuda {
namespace {

/// Longer graphs are hardly faster, and more lengths would need more graphs.
constexpr std::array<std::size_t, 2> graph_lengths{16, 4};
/// Building a graph takes as long as launching its kernels singly about this often.
constexpr unsigned occurrences_before_building = 4;
/// Past so many kinds or sequences, all are forgotten.
constexpr std::size_t most_remembered = 512;

} // namespace

void LaunchBatch::add(KernelProgram &program, const Launch &job) {
    current_ = {program.serial, job.kernel->serial};
    launched_ = false;
    try {
        program.submit_or_refuse(job, *this);
    } catch (...) {
        flush();
        throw;
    }
}

void LaunchBatch::launch(const het_launch &kernel) {
    const Kind kind{current_.program,
                    current_.kernel,
                    reinterpret_cast<std::uintptr_t>(kernel.function),
                    {kernel.grid[0], kernel.grid[1], kernel.grid[2], kernel.block[0],
                     kernel.block[1], kernel.block[2], kernel.shared_bytes}};
    const auto known = accepted_.find(kind);
    if (known == accepted_.end() || kernel.params == nullptr) {
        flush();
        StreamLauncher::launch(kernel);
        accept(kind, kernel);
        return;
    }
    const std::vector<Param> &params = known->second.params;
    const std::size_t first = arguments_.size();
    arguments_.resize(first + params.back().offset + params.back().size);
    for (std::size_t index = 0; index < params.size(); ++index) {
        std::memcpy(&arguments_[first + params[index].offset], kernel.params[index],
                    params[index].size);
    }
    held_.push_back({&known->second, first});
    launched_ = true;
}

void LaunchBatch::store(CUdeviceptr word, std::uint32_t value) {
    flush();
    StreamLauncher::store(word, value);
}

/// Nothing is held.
void LaunchBatch::accept(const Kind &kind, const het_launch &kernel) {
    if (accepted_.size() == most_remembered) {
        graphs_.clear();
        accepted_.clear();
    }
    std::vector<Param> params;
    for (Param param{}; cuFuncGetParamInfo(static_cast<CUfunction>(kernel.function), params.size(),
                                           &param.offset, &param.size) == CUDA_SUCCESS;) {
        params.push_back(param);
    }
    if (!params.empty()) {
        accepted_.try_emplace(kind, Accepted{kernel, std::move(params)});
    }
}

het_launch LaunchBatch::restore(const Held &held) {
    pointers_.clear();
    for (const Param &param : held.like->params) {
        pointers_.push_back(&arguments_[held.first_byte + param.offset]);
    }
    het_launch kernel = held.like->launch;
    kernel.params = pointers_.data();
    return kernel;
}

/// If it returns false, none of them has been launched.
bool LaunchBatch::launch_as_graph(std::span<const Held> run) {
    sequence_.resize(run.size());
    std::ranges::transform(run, sequence_.begin(), &Held::like);
    if (graphs_.size() == most_remembered && !graphs_.contains(sequence_)) {
        graphs_.clear();
    }
    Graph &graph = graphs_[sequence_];
    try {
        if (!graph.executable && ++graph.occurrences == occurrences_before_building) {
            graph.builder = std::make_unique<GraphBuilder>();
            for (const Held &held : run) {
                graph.builder->launch(restore(held));
            }
            graph.executable = graph.builder->instantiate();
        }
        if (!graph.executable) {
            return false;
        }
        for (std::size_t index = 0; index < run.size(); ++index) {
            const CUDA_KERNEL_NODE_PARAMS node = node_of(restore(run[index]));
            check(cuGraphExecKernelNodeSetParams(graph.executable.get(),
                                                 graph.builder->nodes()[index], &node),
                  "updating a graph");
        }
        check(cuGraphLaunch(graph.executable.get(), stream_), "launching a graph");
        return true;
    } catch (const Error &) {
        // If the error isn't specific to graphs, the single launches report it.
        graph.executable.reset();
        return false;
    }
}

void LaunchBatch::send(std::span<const Held> rest) {
    const auto singly = [&](std::span<const Held> run) {
        StreamLauncher stream(stream_);
        for (const Held &held : run) {
            stream.launch(restore(held));
        }
    };
    for (const std::size_t length : graph_lengths) {
        for (; rest.size() >= length; rest = rest.subspan(length)) {
            if (!launch_as_graph(rest.first(length))) {
                singly(rest.first(length));
            }
        }
    }
    singly(rest);
}

void LaunchBatch::flush() noexcept {
    try {
        send(held_);
    } catch (...) {
        failure_ = failure_ ? failure_ : std::current_exception();
    }
    held_.clear();
    arguments_.clear();
}

void LaunchBatch::finish() {
    flush();
    if (failure_) {
        drain_on_failure(stream_,
                         [this] { std::rethrow_exception(std::exchange(failure_, nullptr)); });
    }
}

} // namespace het::core::cuda
