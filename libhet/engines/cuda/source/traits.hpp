// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/ptx/analysis.hpp"
#include "engines/cuda/source/unit.hpp"

namespace het::core::cuda {

enum class Language : std::uint8_t { cuda, opencl_c };

/// Program::traits() for what wrap_cuda_source() or translate() made of a kernel.
class SourceTraits {
public:
    SourceTraits(const Cubin &cubin, Language language);

    [[nodiscard]] std::optional<Traits> of(const Launch &job) const;

private:
    ptx::Analysis analysis_;
    Language language_;
};

} // namespace het::core::cuda
