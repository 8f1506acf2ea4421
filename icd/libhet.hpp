// SPDX-License-Identifier: MIT
// Owners of libhet's handles.
#pragma once

#include "error.hpp"

#include <het/het.h>

#include <cerrno>
#include <memory>

namespace het::icd {

template <auto release> struct ReleaseWith {
    void operator()(auto *handle) const { release(handle); }
};

using OwnedContext = std::unique_ptr<het_context, ReleaseWith<het_context_release>>;
using OwnedBuffer = std::unique_ptr<het_buffer, ReleaseWith<het_buffer_release>>;
using OwnedProgram = std::unique_ptr<het_program, ReleaseWith<het_program_release>>;
using SharedKernel = std::shared_ptr<het_kernel>;
using Job = std::shared_ptr<het_event>;

/// Throws what a call of libhet's failed with, or returns its result.
inline int check(int result) {
    if (result < 0) {
        throw Error{result == -ENOMEM ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES,
                    het_last_error()};
    }
    return result;
}

inline bool is_done(const Job &job) { return het_event_done(job.get(), 0) != 0; }

inline SharedKernel make_kernel(het_kernel_desc desc) {
    desc.struct_size = sizeof desc;
    het_kernel *kernel = nullptr;
    check(het_kernel_create(&desc, &kernel));
    return {kernel, het_kernel_release};
}

inline het_arg opaque_arg(const void *value, std::size_t size) {
    return {.struct_size = sizeof(het_arg),
            .kind = HET_ARG_SCALAR,
            .size = static_cast<std::uint32_t>(size),
            .value = {.opaque = value}};
}

} // namespace het::icd
