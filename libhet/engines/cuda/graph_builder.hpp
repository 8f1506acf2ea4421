// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/launcher.hpp"

#include <vector>

namespace het::core::cuda {

using Executable = Owned<CUgraphExec, cuGraphExecDestroy>;

CUDA_KERNEL_NODE_PARAMS node_of(const het_launch &kernel);

/// Makes a CUDA graph that is a chain of nodes.
class GraphBuilder final : public Launcher {
public:
    GraphBuilder();

    void launch(const het_launch &kernel) override;
    void store(CUdeviceptr word, std::uint32_t value) override;
    [[nodiscard]] Executable instantiate() const;
    /// They name the nodes of an Executable too, for as long as this lives.
    [[nodiscard]] const std::vector<CUgraphNode> &nodes() const { return nodes_; }

private:
    void append(auto add_node, auto... args);

    Owned<CUgraph, cuGraphDestroy> graph_;
    std::vector<CUgraphNode> nodes_;
};

} // namespace het::core::cuda
