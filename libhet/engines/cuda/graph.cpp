// SPDX-License-Identifier: MIT
#include "engines/cuda/graph.hpp"

#include "base/thread.hpp"

#include <set>

namespace het::core::cuda {
namespace {

using Graph = Owned<CUgraph, cuGraphDestroy>;
using Executable = Owned<CUgraphExec, cuGraphExecDestroy>;
using Programs = std::set<CudaProgram *>;

void settle(const Programs &programs, CUstream stream) {
    for (CudaProgram *program : programs) {
        program->settle(stream);
    }
}

class GraphProgram final : public CudaProgram {
public:
    GraphProgram(Executable executable, Programs programs)
        : executable_(std::move(executable)), programs_(std::move(programs)) {}

    [[nodiscard]] bool fusable() const override { return false; }

    Verdict enqueue(const Launch & /*launch*/, CUstream stream) override {
        cuda::settle(programs_, stream);
        check(cuGraphLaunch(executable_.get(), stream), "launching a graph");
        return {};
    }

private:
    Executable executable_;
    Programs programs_;
};

Graph capture(std::span<const Step> steps, const Programs &programs, CUstream stream) {
    // In this mode, calls that a graph couldn't repeat fail here, and other threads go on.
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "capturing a graph");
    CUgraph graph = nullptr;
    try {
        for (const Step &step : steps) {
            step.program->enqueue(*step.launch, stream);
        }
        settle(programs, stream);
    } catch (...) {
        cuStreamEndCapture(stream, &graph);
        const Graph partial(graph);
        throw;
    }
    check(cuStreamEndCapture(stream, &graph), "capturing a graph");
    return Graph(graph);
}

bool on_device(CUmemorytype type, CUdeviceptr pointer) {
    return type == CU_MEMORYTYPE_DEVICE ||
           (type == CU_MEMORYTYPE_UNIFIED &&
            cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer) ==
                CUDA_SUCCESS &&
            type == CU_MEMORYTYPE_DEVICE);
}

/// Whether it stays on the device and frees what it allocates. The host's memory that a callback
/// copies, or passes to a host function, may be gone by the time of a replay.
bool repeatable(CUgraph graph) {
    constexpr const char *what = "reading a graph";
    std::size_t count = 0;
    check(cuGraphGetNodes(graph, nullptr, &count), what);
    std::vector<CUgraphNode> nodes(count);
    check(count == 0 ? CUDA_SUCCESS : cuGraphGetNodes(graph, nodes.data(), &count), what);
    int allocations = 0;
    for (CUgraphNode node : nodes) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .dstMemoryType = CU_MEMORYTYPE_HOST};
        check(cuGraphNodeGetType(node, &type), what);
        switch (type) {
        case CU_GRAPH_NODE_TYPE_KERNEL:
        case CU_GRAPH_NODE_TYPE_MEMSET:
        case CU_GRAPH_NODE_TYPE_EMPTY:
            break;
        case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
            ++allocations;
            break;
        case CU_GRAPH_NODE_TYPE_MEM_FREE:
            --allocations;
            break;
        case CU_GRAPH_NODE_TYPE_MEMCPY:
            check(cuGraphMemcpyNodeGetParams(node, &copy), what);
            if (!on_device(copy.srcMemoryType, copy.srcDevice) ||
                !on_device(copy.dstMemoryType, copy.dstDevice)) {
                return false;
            }
            break;
        default:
            return false;
        }
    }
    return allocations == 0;
}

Executable try_to_build(std::span<const Step> steps, const Programs &programs) noexcept {
    try {
        const Stream stream = make_stream();
        const Graph graph = capture(steps, programs, stream.get());
        if (!repeatable(graph.get())) {
            return nullptr;
        }
        CUgraphExec executable = nullptr;
        check(cuGraphInstantiate(&executable, graph.get(), 0), "building a graph");
        return Executable(executable);
    } catch (...) {
        // If the cause is more than the capture, the launches will meet it one by one.
        return nullptr;
    }
}

} // namespace

std::unique_ptr<CudaProgram> capture_graph(std::span<const Step> steps, CUstream launches) {
    Programs programs;
    for (const Step &step : steps) {
        programs.insert(step.program);
    }
    settle(programs, launches);

    CUcontext context = current_context();
    Executable executable;
    // The CUDA runtime keeps a last error for each thread. One that a callback left by failing to
    // be captured would be blamed on the thread's next launch.
    start_thread("het-capture", [&] {
        const Current current(context);
        executable = try_to_build(steps, programs);
    }).join();
    if (!executable) {
        settle(programs, launches);
        return nullptr;
    }
    check(cuGraphUpload(executable.get(), launches), "loading a graph");
    return std::make_unique<GraphProgram>(std::move(executable), std::move(programs));
}

} // namespace het::core::cuda
