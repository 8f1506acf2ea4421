// SPDX-License-Identifier: MIT
// Turns functions that throw into OpenCL's entry points.
#pragma once

#include "context.hpp"
#include "process.hpp"

#include <array>
#include <cstring>
#include <span>

namespace het::icd {

/// The result of a clGet*Info call. A number must have exactly the type that OpenCL names.
class Info {
public:
    template <class T>
        requires std::is_trivially_copyable_v<T>
    Info(const T &value) : Info(std::as_bytes(std::span(&value, 1))) {}
    template <class T> Info(const std::vector<T> &list) : Info(std::as_bytes(std::span(list))) {}
    Info(const char *text) : bytes_(text, std::strlen(text) + 1) {}
    Info(const std::string &text) : Info(text.c_str()) {}

    void store(std::size_t capacity, void *value, std::size_t *size) const {
        if (value != nullptr) {
            require(capacity >= bytes_.size(), CL_INVALID_VALUE);
            bytes_.copy(static_cast<char *>(value), bytes_.size());
        }
        if (size != nullptr) {
            *size = bytes_.size();
        }
    }

private:
    template <std::size_t size>
    explicit Info(std::span<const std::byte, size> bytes)
        : bytes_(reinterpret_cast<const char *>(bytes.data()), bytes.size()) {}

    std::string bytes_;
};

cl_int guarded(const auto &body) noexcept {
    cl_int code = CL_SUCCESS;
    try {
        const std::scoped_lock lock(per_process<PlatformMutex>());
        body();
    } catch (const Error &error) {
        print_message(error);
        code = error.code;
    } catch (const std::exception &) {
        code = CL_OUT_OF_HOST_MEMORY;
    }
    per_process<DeferredCalls>().run();
    return code;
}

/// A function that returns an object gets a last parameter for the error.
template <auto function, class = decltype(function)> struct Entry;
template <auto function, class Result, class... Args> struct Entry<function, Result (*)(Args...)> {
    static Result call(Args... args, cl_int *error) {
        Result result = nullptr;
        const cl_int code = guarded([&] { result = function(args...); });
        if (error != nullptr) {
            *error = code;
        }
        return result;
    }
};

/// One that returns nothing returns the error.
template <auto function, class... Args> struct Entry<function, void (*)(Args...)> {
    static cl_int call(Args... args) {
        return guarded([&] { function(args...); });
    }
};

/// One that returns an Info gets the three parameters that receive it.
template <auto function, class... Args> struct Entry<function, Info (*)(Args...)> {
    static cl_int call(Args... args, std::size_t capacity, void *value, std::size_t *size) {
        return guarded([&] { function(args...).store(capacity, value, size); });
    }
};

template <auto function> inline constexpr auto entry = &Entry<function>::call;

/// For the calls that list objects: stores the only one, and the number 1.
template <class T> void list_one(T only, cl_uint capacity, T *list, cl_uint *count) {
    require(list != nullptr ? capacity != 0 : count != nullptr, CL_INVALID_VALUE);
    if (list != nullptr) {
        *list = only;
    }
    if (count != nullptr) {
        *count = 1;
    }
}

// Each file of this folder sets its part of the table.
void add_platform_calls(cl_icd_dispatch &table);
void add_context_calls(cl_icd_dispatch &table);
void add_queue_calls(cl_icd_dispatch &table);
void add_event_calls(cl_icd_dispatch &table);
void add_memory_calls(cl_icd_dispatch &table);
void add_transfer_calls(cl_icd_dispatch &table);
void add_program_calls(cl_icd_dispatch &table);
void add_kernel_calls(cl_icd_dispatch &table);
void add_unsupported_calls(cl_icd_dispatch &table);

} // namespace het::icd
