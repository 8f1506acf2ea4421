// SPDX-License-Identifier: MIT
#pragma once

#include "libhet.hpp"

#include <span>
#include <vector>

namespace het::icd {

/// What a command's job needs beyond the order that its buffers give it.
struct Ordering {
    std::vector<het_event *> after;
    bool timed = false;
};

/// The one libhet context that all OpenCL contexts of the process share. It is made when it is
/// first needed, so that a program that only lists platforms starts nothing.
class Machine {
public:
    /// Host jobs stay on the CPU. Others go where $HET_ENGINES allows.
    enum class Placement : std::uint8_t { host, anywhere };

    Job submit(het_job job, std::span<const het_arg> args, const Ordering &ordering,
               Placement placement);

    /// `host` is memory to wrap, or null.
    OwnedBuffer make_buffer(std::size_t bytes, void *host, bool pinned);

    /// An argument that a program's kernel sees as a null pointer.
    het_arg null_pointer();

    /// Of the processor that has most.
    cl_uint compute_units();

    /// Lets libhet write its trace and store its profile, unless the program has left jobs running.
    void close();

private:
    het_context *context();
    std::vector<std::pair<het_device *, het_device_info>> devices();

    OwnedContext context_;
    OwnedBuffer placeholder_;           ///< its empty view is the null pointer
    het_device *cpu_ = nullptr;         ///< named, since modelled devices take native kernels too
    het_device *only_device_ = nullptr; ///< set if $HET_ENGINES leaves out the CPU
    bool closed_ = false;
};

} // namespace het::icd
