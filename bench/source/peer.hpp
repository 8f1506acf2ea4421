// SPDX-License-Identifier: MIT
// An OpenCL driver, called directly.
#pragma once

#include "engines/opencl/api.hpp"
#include "source/workloads.hpp"

namespace bench::source {

class Peer {
public:
    /// The first device of a platform whose name has `platform` in it.
    static std::optional<Peer> find(std::string_view platform);

    /// The first device of a driver, whether an ICD file names it or not.
    static std::optional<Peer> load(const std::string &library);

    /// A kernel of kernels.cl's form, with a workload's buffers.
    class Program {
    public:
        Program(const Peer &peer, const Workload &workload,
                const std::string &source = kernels_source);

        /// With an empty `group` the driver chooses.
        void enqueue(const het::Range &group) const;
        void finish() const;
        void run(const het::Range &group) const;
        /// Of the reals. Both block.
        void write(std::span<const float> input) const;
        void read(std::span<float> output) const;
        [[nodiscard]] std::vector<float> result() const;

    private:
        cl_command_queue queue_;
        Workload workload_;
        het::core::opencl::ProgramHandle program_;
        het::core::opencl::KernelHandle kernel_;
        std::array<het::core::opencl::MemoryHandle, 3> buffers_;
    };

private:
    explicit Peer(cl_device_id device);

    cl_device_id device_;
    het::core::opencl::ContextHandle context_;
    het::core::opencl::QueueHandle queue_;
};

} // namespace bench::source
