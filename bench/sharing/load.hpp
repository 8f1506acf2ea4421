// SPDX-License-Identifier: MIT
// One kernel, through het and in plain CUDA. A work-item is a chain of multiply-adds whose values
// never settle, so it draws power as real work does, and a job's time goes by its range.
#pragma once

#include <het/het.hpp>

#include <memory>

namespace bench::sharing {

class Load {
public:
    Load() = default;
    Load(const Load &) = delete;
    Load &operator=(const Load &) = delete;
    virtual ~Load() = default;

    /// Before jobs of that many work-items, while there are none.
    virtual void resize(std::size_t items) = 0;
    /// Jobs run in order. Only one that is `marked` can be waited for.
    virtual void submit(bool marked) = 0;
    /// For the oldest marked job.
    virtual void wait() = 0;
    /// Throws unless the last job's outputs are right.
    virtual void check() = 0;
    virtual void set_class(het_class /*work_class*/, unsigned /*weight*/) {}
};

/// `way` is "cuda", or the name of one of het's devices.
std::unique_ptr<Load> make_load(const std::string &way);

} // namespace bench::sharing
