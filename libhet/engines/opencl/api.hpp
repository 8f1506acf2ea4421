// SPDX-License-Identifier: MIT
// OpenCL 1.2 with owning handles and exceptions.
#pragma once

#include "base/handle.hpp"

#include <CL/cl.h>

#include <string>

namespace het::core::opencl {

/// Throws an Error that names `what` and the reason, unless `result` is success.
void check(cl_int result, const char *what);

using ContextHandle = Owned<cl_context, clReleaseContext>;
using QueueHandle = Owned<cl_command_queue, clReleaseCommandQueue>;
using MemoryHandle = Owned<cl_mem, clReleaseMemObject>;
using ProgramHandle = Owned<cl_program, clReleaseProgram>;
using KernelHandle = Owned<cl_kernel, clReleaseKernel>;
using EventHandle = Owned<cl_event, clReleaseEvent>;

/// Calls a clCreate function, all of which take a place for the result last.
template <class Owner> Owner create(const char *what, auto function, auto... args) {
    cl_int result = CL_SUCCESS;
    Owner handle(function(args..., &result));
    check(result, what);
    return handle;
}

/// Calls a clGet...Info function, given its arguments up to the property's name.
template <class T> T query(auto function, auto... args) {
    constexpr const char *what = "reading a property";
    T value{};
    if constexpr (std::is_same_v<T, std::string>) {
        std::size_t size = 0;
        check(function(args..., 0, nullptr, &size), what);
        value.resize(size + 1);
        check(function(args..., value.size(), value.data(), nullptr), what);
        value.resize(value.find_last_not_of(std::string(" \n\0", 3)) + 1);
    } else {
        check(function(args..., sizeof value, &value, nullptr), what);
    }
    return value;
}

} // namespace het::core::opencl
