// SPDX-License-Identifier: MIT
#include "engines/opencl/api.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <array>

namespace het::core::opencl {
namespace {

struct Failure {
    cl_int result;
    int code;
    const char *reason;
};

constexpr std::array failures{
    Failure{CL_DEVICE_NOT_AVAILABLE, ENODEV, "the device isn't available"},
    Failure{CL_MEM_OBJECT_ALLOCATION_FAILURE, ENOMEM, "the device's memory is full"},
    Failure{CL_INVALID_BUFFER_SIZE, ENOMEM, "the device allows no buffer that large"},
    Failure{CL_OUT_OF_HOST_MEMORY, ENOMEM, "the host's memory is full"},
    Failure{CL_OUT_OF_RESOURCES, EIO, "the device ran out of resources, or a kernel faulted"},
    Failure{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, EIO, "an earlier command failed"},
    Failure{CL_INVALID_WORK_GROUP_SIZE, EINVAL, "the work-group doesn't suit the kernel"},
    Failure{CL_INVALID_WORK_ITEM_SIZE, EINVAL, "the work-group is too long for the device"},
    Failure{CL_INVALID_ARG_SIZE, EINVAL, "an argument has the wrong size"},
};

} // namespace

void check(cl_int result, const char *what) {
    if (result == CL_SUCCESS) {
        return;
    }
    const auto *known = std::ranges::find(failures, result, &Failure::result);
    if (known == failures.end()) {
        throw Error(EIO, "{}: OpenCL error {}", what, result);
    }
    throw Error(known->code, "{}: {} (OpenCL error {})", what, known->reason, result);
}

} // namespace het::core::opencl
