// SPDX-License-Identifier: MIT
// Owners for the handles of libhet's C interface, which takes the argument lists that the command
// only learns at run time.
#pragma once

#include <het/het.h>

#include <memory>
#include <vector>

namespace het::cli {

/// Throws if `result` is a failure: WorkFailed, or an Error if the user's input is to blame.
int check(int result);

struct Release {
    void operator()(het_context *context) const;
    void operator()(het_buffer *buffer) const { het_buffer_release(buffer); }
    void operator()(het_kernel *kernel) const { het_kernel_release(kernel); }
    void operator()(het_event *event) const { het_event_release(event); }
};

/// A context prints its warnings on standard error when it is released.
template <class T> using Owned = std::unique_ptr<T, Release>;

/// Calls a function whose last parameter receives a new T.
template <class T, class Function, class... Args> Owned<T> create(Function function, Args... args) {
    T *handle = nullptr;
    check(function(args..., &handle));
    return Owned<T>(handle);
}

/// A struct of the C interface that asks for every default.
template <class T> T sized() {
    T value{};
    value.struct_size = sizeof(T);
    return value;
}

std::vector<het_device *> list_devices(het_context *context);

} // namespace het::cli
