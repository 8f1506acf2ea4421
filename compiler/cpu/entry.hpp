// SPDX-License-Identifier: MIT
#pragma once

#include "cpu/chunk.hpp"

namespace het::compiler::cpu {

/// The scratch memory has the group's local variables, and then the chunks' frames.
struct Layout {
    unsigned lanes = 1;
    bool has_barriers = false;
    std::uint64_t local_bytes = 0;
    std::uint64_t frame_bytes = 0;

    /// Without barriers, one chunk ends before the next starts.
    [[nodiscard]] std::uint64_t frames(const Extent &group) const {
        return has_barriers ? core::ceil_div(group[0], lanes) * group[1] * group[2] : 1;
    }
};

/// A CpuEntry that calls `chunk` for all of a slice.
llvm::Function &build_entry(llvm::Function &chunk, const Request &request, const Layout &layout);

} // namespace het::compiler::cpu
