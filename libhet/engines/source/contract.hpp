// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"
#include "source/compiler.hpp"

namespace het::core::source {

/// The source has compiled, but takes a different number of parameters than the kernel declares.
struct ParameterCountError : Error {
    using Error::Error;
};

/// What a compiled kernel needs of a launch. A kernel's parameters may have been declared apart
/// from its source, so nothing here is taken on trust.
struct Contract {
    struct Slot {
        std::string name;
        het_arg_kind kind = HET_ARG_SCALAR;
        std::size_t size = 0;      ///< of a scalar, as the compiler has it
        std::size_t alignment = 1; ///< of the offset of a buffer's view
    };

    std::string kernel;
    std::vector<Slot> slots;
    bool whole_groups = false;
    bool in_host_memory = false; ///< then an alignment is of the address, not the offset
    std::size_t local_bytes = 0; ///< that the device has left for local arguments

    /// The room that a local argument takes.
    static std::size_t local_size(const Binding &arg) {
        return ceil_div(std::max<std::size_t>(arg.size, 1), local_alignment) * local_alignment;
    }

    /// Throws EINVAL, naming the argument, if the launch would misbehave.
    void check(const Launch &launch) const;
};

/// Asks for no alignment, and leaves `local_bytes` at 0.
Contract contract_of(const SourceKernel &kernel);

/// Calls `launch` with parts of `slice` that together cover it, each within the grid that GPUs
/// allow: 65,535 groups along y and z, and fewer than 2^31 work-items along x.
void for_each_grid(const Slice &slice, const std::function<void(const Slice &)> &launch);

} // namespace het::core::source
