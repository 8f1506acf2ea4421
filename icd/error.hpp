// SPDX-License-Identifier: MIT
#pragma once

#include <CL/cl_icd.h>

#include <string>

namespace het::icd {

/// Ends an OpenCL call with `code`. A `message` is for what the code alone doesn't explain.
struct Error {
    cl_int code;
    std::string message;
};

inline void require(bool condition, cl_int code) {
    if (!condition) {
        throw Error{code};
    }
}

} // namespace het::icd
