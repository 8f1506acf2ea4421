// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/api.hpp"
#include "hal/engine.hpp"

namespace het::core::opencl {

/// The properties that can be queried without starting the device.
struct Properties {
    explicit Properties(cl_device_id device);

    template <class T> [[nodiscard]] T get(cl_device_info property) const {
        return query<T>(clGetDeviceInfo, id, property);
    }
    [[nodiscard]] bool has_extension(const std::string &name) const;

    cl_device_id id;
    std::string extensions;
    bool is_cpu;
    /// Kernels are handed the host's addresses instead of buffers. That needs no alignment and no
    /// copy, and lets arguments overlap, none of which CL_MEM_USE_HOST_PTR promises.
    bool in_place = false;
};

/// A buffer's copy on a discrete device.
class Buffer : public Memory {
public:
    Buffer(const Shape &shape, MemoryHandle handle) : Memory(shape), handle_(std::move(handle)) {}

    static cl_mem of(const Memory &memory) {
        return static_cast<const Buffer &>(memory).handle_.get();
    }

private:
    MemoryHandle handle_;
};

/// A started device.
class Context {
public:
    explicit Context(Properties properties);

    [[nodiscard]] const Properties &properties() const { return properties_; }
    [[nodiscard]] cl_context handle() const { return handle_.get(); }
    /// For work that its caller waits for, which must not queue behind a queue.
    [[nodiscard]] cl_command_queue blocking_queue() const { return blocking_queue_.get(); }

    /// In order, with profiling.
    [[nodiscard]] QueueHandle make_queue() const;
    /// Already zeroed on return.
    [[nodiscard]] std::unique_ptr<Buffer> allocate(const Shape &shape) const;

private:
    Properties properties_;
    ContextHandle handle_;
    QueueHandle blocking_queue_;
};

} // namespace het::core::opencl
