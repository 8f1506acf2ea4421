// SPDX-License-Identifier: MIT
// What the benchmarks that call CUDA directly share.
#pragma once

#include "harness.hpp"

#include <cuda_runtime_api.h>

#include <source_location>

namespace bench::cuda {

/// Zero is success in CUDA's runtime, cuBLAS and cuSOLVER alike.
inline void check(int status, std::source_location where = std::source_location::current()) {
    if (status != 0) {
        throw std::runtime_error("a direct CUDA call failed with status " + std::to_string(status) +
                                 " at " + where.file_name() + ":" + std::to_string(where.line()));
    }
}

template <class Handle, auto Destroy>
using Owned = het::detail::Handle<std::remove_pointer_t<Handle>, Destroy>;

/// Owns what `create(&handle, arguments...)` makes.
template <class Owner, class Create, class... Arguments>
Owner make(Create create, Arguments... arguments) {
    typename Owner::pointer handle = nullptr;
    check(create(&handle, arguments...));
    return Owner(handle);
}

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;

inline Stream make_stream() {
    return make<Stream>(cudaStreamCreateWithFlags, unsigned{cudaStreamNonBlocking});
}

template <class T, auto Allocate, auto Free> class Array : public std::span<T> {
public:
    explicit Array(std::size_t count)
        : Array(make<Owned<void *, Free>>(Allocate, count * sizeof(T)), count) {}

private:
    Array(Owned<void *, Free> memory, std::size_t count)
        : std::span<T>(static_cast<T *>(memory.get()), count), memory_(std::move(memory)) {}

    Owned<void *, Free> memory_;
};

inline cudaError_t allocate_pinned(void **memory, std::size_t bytes) {
    return cudaHostAlloc(memory, bytes, cudaHostAllocDefault);
}

inline cudaError_t allocate_on_device(void **memory, std::size_t bytes) {
    return cudaMalloc(memory, bytes);
}

template <class T> using OnDevice = Array<T, allocate_on_device, cudaFree>;
template <class T> using Pinned = Array<T, allocate_pinned, cudaFreeHost>;

/// Returns once the elements have arrived, wherever the two arrays are.
template <class To, class From> void copy(To &to, const From &from) {
    check(cudaMemcpy(to.data(), from.data(), from.size() * sizeof from[0], cudaMemcpyDefault));
    check(cudaStreamSynchronize(nullptr));
}

/// The first CUDA device, or nothing after reporting that `what` is skipped.
inline std::optional<het::Device> gpu_or_skip(const Report &report, const het::Context &context,
                                              const std::string &what) {
    const auto gpu = find_device(context, "gpu0/cuda");
    if (!gpu) {
        report.skip(what, "this machine has no CUDA device");
    }
    return gpu;
}

inline void open_all(const het::Context &context) {
    for (const het::Device &device : context.devices()) {
        device.open();
    }
}

} // namespace bench::cuda
