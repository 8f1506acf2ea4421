// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/program.hpp"
#include "engines/source/contract.hpp"

namespace het::core::opencl {

/// One OpenCL C kernel, compiled for one device and group size. For one thread at a time.
class CompiledKernel final : public OpenClProgram {
public:
    CompiledKernel(const Context &context, const Kernel &kernel, const Extent &group);

    void validate(const Launch &launch) const override { contract_.check(launch); }
    void enqueue(const Launch &launch, Command &command) override;

private:
    /// The range, the slice's begin and end, and the number of dimensions. All zero: do nothing.
    using SliceArguments = std::array<std::uint64_t, 10>;

    void build(const std::string &text);
    void read_limits();
    void warm_up();
    void bind(std::span<const Binding> args);
    void dispatch(const SliceArguments &slice, const Extent &groups, Command &command);

    Extent group_;
    source::Contract contract_;
    ProgramHandle program_;
    KernelHandle kernel_;
};

} // namespace het::core::opencl
