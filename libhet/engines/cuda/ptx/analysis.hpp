// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/code.hpp"
#include "engines/engine.hpp"

namespace het::core::cuda::ptx {

/// Says what a work-item of one kernel does, from its PTX and without running it.
class Analysis {
public:
    /// Loads from the variable `zeroed` give zero. Text that it can't read is no error.
    Analysis(std::string_view module, std::string_view entry, std::string_view zeroed = {});

    /// The mean over a few work-items of the job's slice, in a grid that covers the whole range.
    /// The kernel takes `hidden` and then the job's arguments. Nothing if it couldn't be read or
    /// would take too long to follow. Any thread may call it.
    [[nodiscard]] std::optional<Traits> traits(const Launch &job,
                                               std::span<const std::uint64_t> hidden = {}) const;

private:
    std::optional<Function> function_;
};

} // namespace het::core::cuda::ptx
