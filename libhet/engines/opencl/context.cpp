// SPDX-License-Identifier: MIT
#include "engines/opencl/context.hpp"

#include "engines/opencl/command.hpp"
#include "engines/opencl/driver.hpp"

namespace het::core::opencl {

Properties::Properties(cl_device_id device)
    : id(device), extensions(" " + get<std::string>(CL_DEVICE_EXTENSIONS) + " "),
      is_cpu((get<cl_device_type>(CL_DEVICE_TYPE) & ~CL_DEVICE_TYPE_DEFAULT) ==
                 CL_DEVICE_TYPE_CPU &&
             get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE) {}

bool Properties::has_extension(const std::string &name) const {
    return extensions.find(" " + name + " ") != std::string::npos;
}

Context::Context(Properties properties)
    : properties_(std::move(properties)),
      handle_(create<ContextHandle>("starting the device",
                                    functions_of(properties_.id).clCreateContext, nullptr, 1,
                                    &properties_.id, nullptr, nullptr)),
      blocking_queue_(make_queue()) {}

QueueHandle Context::make_queue() const {
    return create<QueueHandle>("making a queue", clCreateCommandQueue, handle(), properties_.id,
                               CL_QUEUE_PROFILING_ENABLE);
}

std::unique_ptr<Buffer> Context::allocate(const Shape &shape) const {
    constexpr const char *what = "allocating a buffer";
    constexpr cl_ulong zero = 0;
    const auto bytes = std::max<std::size_t>(ceil_div(shape.bytes(), sizeof zero), 1) * sizeof zero;
    auto memory =
        create<MemoryHandle>(what, clCreateBuffer, handle(), CL_MEM_READ_WRITE, bytes, nullptr);
    // Drivers allocate on first use, so this is also where a full device shows.
    Command fill(blocking_queue());
    fill.add(what, clEnqueueFillBuffer, memory.get(), &zero, sizeof zero, 0, bytes);
    fill.finish();
    return std::make_unique<Buffer>(shape, std::move(memory));
}

} // namespace het::core::opencl
