// SPDX-License-Identifier: MIT
#pragma once

#include "engines/engine.hpp"
#include "opencl_c/entry.hpp"

namespace het::core::opencl_c {

/// What a compiled kernel needs of a launch. A kernel's parameters may have been declared apart
/// from its source, so nothing here is taken on trust.
struct Contract {
    struct Slot {
        std::string name;
        het_arg_kind kind = HET_ARG_SCALAR;
        std::size_t size = 0;      ///< of a scalar, as the compiler has it
        std::size_t alignment = 1; ///< of the offset of a buffer's view
    };

    /// Each local argument starts at a multiple of this, the size of the largest vector.
    static constexpr std::size_t local_alignment = 128;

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

/// Leaves the sizes that only a compiler knows, and `local_bytes`, at 0. Throws EINVAL if the
/// kernel can't have this group.
Contract contract_of(const Entry &entry, const Extent &group);

} // namespace het::core::opencl_c
