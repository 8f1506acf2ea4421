// SPDX-License-Identifier: MIT
#include "api/entry.hpp"
#include "device.hpp"

#include <algorithm>
#include <set>

namespace het::icd {
namespace {

/// With the final 0, unless there is no list.
std::vector<cl_context_properties> read_properties(const cl_context_properties *list) {
    if (list == nullptr) {
        return {};
    }
    std::set<cl_context_properties> seen;
    const cl_context_properties *pair = list;
    for (; pair[0] != 0; pair += 2) {
        require((pair[0] == CL_CONTEXT_PLATFORM || pair[0] == CL_CONTEXT_INTEROP_USER_SYNC) &&
                    seen.insert(pair[0]).second,
                CL_INVALID_PROPERTY);
        require(pair[0] != CL_CONTEXT_PLATFORM ||
                    pair[1] == reinterpret_cast<cl_context_properties>(the_platform()),
                CL_INVALID_PLATFORM);
    }
    return {list, pair + 1};
}

cl_context create_context_from_type(const cl_context_properties *properties, cl_device_type type,
                                    ContextCallback::Function notify, void *user) {
    auto list = read_properties(properties);
    require(notify != nullptr || user == nullptr, CL_INVALID_VALUE);
    check_device_type(type);
    return std::make_shared<Context>(std::move(list), notify, user)->hand_out();
}

cl_context create_context(const cl_context_properties *properties, cl_uint count,
                          const cl_device_id *devices, ContextCallback::Function notify,
                          void *user) {
    require(count != 0 && devices != nullptr, CL_INVALID_VALUE);
    std::for_each_n(devices, count, check_device);
    return create_context_from_type(properties, CL_DEVICE_TYPE_ALL, notify, user);
}

Info context_info(cl_context handle, cl_context_info name) {
    const Context &context = Context::of(handle);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return context.references();
    case CL_CONTEXT_NUM_DEVICES:
        return cl_uint{1};
    case CL_CONTEXT_DEVICES:
        return the_device();
    case CL_CONTEXT_PROPERTIES:
        return context.properties;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

} // namespace

void add_context_calls(cl_icd_dispatch &table) {
    table.clCreateContext = entry<create_context>;
    table.clCreateContextFromType = entry<create_context_from_type>;
    table.clRetainContext = entry<Context::retain_handle>;
    table.clReleaseContext = entry<Context::release_handle>;
    table.clGetContextInfo = entry<context_info>;
}

} // namespace het::icd
