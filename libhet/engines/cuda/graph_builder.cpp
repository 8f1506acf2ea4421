// SPDX-License-Identifier: MIT
#include "engines/cuda/graph_builder.hpp"

namespace het::core::cuda {
namespace {

constexpr const char *building = "building a graph";

} // namespace

CUDA_KERNEL_NODE_PARAMS node_of(const het_launch &kernel) {
    return {.func = static_cast<CUfunction>(kernel.function),
            .gridDimX = kernel.grid[0],
            .gridDimY = kernel.grid[1],
            .gridDimZ = kernel.grid[2],
            .blockDimX = kernel.block[0],
            .blockDimY = kernel.block[1],
            .blockDimZ = kernel.block[2],
            .sharedMemBytes = kernel.shared_bytes,
            .kernelParams = kernel.params};
}

GraphBuilder::GraphBuilder() {
    CUgraph graph = nullptr;
    check(cuGraphCreate(&graph, 0), building);
    graph_.reset(graph);
}

void GraphBuilder::append(auto add_node, auto... args) {
    CUgraphNode node = nullptr;
    check(add_node(&node, graph_.get(), nodes_.empty() ? nullptr : &nodes_.back(),
                   nodes_.empty() ? 0 : 1, args...),
          building);
    nodes_.push_back(node);
}

void GraphBuilder::launch(const het_launch &kernel) {
    const CUDA_KERNEL_NODE_PARAMS node = node_of(kernel);
    append(cuGraphAddKernelNode, &node);
}

void GraphBuilder::store(CUdeviceptr word, std::uint32_t value) {
    const CUDA_MEMSET_NODE_PARAMS node{
        .dst = word, .value = value, .elementSize = sizeof value, .width = 1, .height = 1};
    append(cuGraphAddMemsetNode, &node, current_context());
}

Executable GraphBuilder::instantiate() const {
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiate(&executable, graph_.get(), 0), building);
    return Executable(executable);
}

} // namespace het::core::cuda
