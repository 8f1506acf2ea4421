// SPDX-License-Identifier: MIT
#include "engines/cuda/source/traits.hpp"

#include "engines/cuda/source/cuda_variant.hpp"
#include "opencl_c/slicing.hpp"

namespace het::core::cuda {

SourceTraits::SourceTraits(const Cubin &cubin, Language language)
    : analysis_(cubin.ptx, cubin.symbol, grid_symbol), language_(language) {}

std::optional<Traits> SourceTraits::of(const Launch &job) const {
    if (language_ == Language::cuda) {
        return analysis_.traits(job);
    }
    Slice whole = job.slice;
    whole.begin = {};
    whole.end = whole.range;
    return analysis_.traits(job, opencl_c::slice_arguments(whole));
}

} // namespace het::core::cuda
