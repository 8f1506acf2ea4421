// SPDX-License-Identifier: MIT
// One functor as a kernel's CPU variant and, where nvcc compiles it, its CUDA variant too.
#pragma once

#include <het/kernel.hpp>

#include <algorithm>
#include <utility>

namespace het {

/// A work-item's place in the whole range. It converts to `x`, so it can be an index.
struct Item {
    std::size_t x, y, z;

    HET_HOST_DEVICE operator std::size_t() const { return x; }
};

/// The work-items from `begin` up to `end`, in whole work-groups. A CPU functor that takes one in
/// place of an Item does them all in one call.
struct Part {
    Item begin, end;
};

// A program may have units from both compilers, whose templates must not be taken for each other.
#ifdef __CUDACC__
inline namespace with_cuda {
#else
inline namespace without_cuda {
#endif
namespace variants {

template <class P> P from_value(const het_value &value) {
    if constexpr (detail::BufferParam<P>) {
        return P(value);
    } else {
        P result;
        std::memcpy(&result, value.data, sizeof result);
        return result;
    }
}

template <class F, class... Params>
void run_on_cpu(const het_call &call, const F &functor, const Params... params) {
    const Part part{{call.begin[0], call.begin[1], call.begin[2]},
                    {call.end[0], call.end[1], call.end[2]}};
    if constexpr (std::is_invocable_v<const F &, Part, Params...>) {
        functor(part, params...);
    } else {
        for (std::size_t z = part.begin.z; z < part.end.z; ++z) {
            for (std::size_t y = part.begin.y; y < part.end.y; ++y) {
                for (std::size_t x = part.begin.x; x < part.end.x; ++x) {
                    functor(Item{x, y, z}, params...);
                }
            }
        }
    }
}

#ifdef __CUDACC__
template <class F, class... Params>
__global__ void each_item(Item begin, Item end, F functor, Params... params) {
    const std::size_t x = begin.x + threadIdx.x + (std::size_t{blockIdx.x} * blockDim.x);
    if (x >= end.x) {
        return;
    }
    for (std::size_t z = begin.z + blockIdx.z; z < end.z; z += gridDim.z) {
        for (std::size_t y = begin.y + threadIdx.y + (blockIdx.y * blockDim.y); y < end.y;
             y += gridDim.y * blockDim.y) {
            functor(Item{x, y, z}, params...);
        }
    }
}

template <class F, class... Params>
void run_on_cuda(const het_call &call, const F &functor, const Params... params) {
    const auto size = [&](int dim) { return call.end[dim] - call.begin[dim]; };
    const auto blocks = [&](int dim, unsigned threads, std::uint64_t most) {
        return static_cast<unsigned>(std::min((size(dim) + threads - 1) / threads, most));
    };
    const dim3 block = size(1) >= 8 ? dim3(32, 8) : dim3(256);
    const dim3 grid(blocks(0, block.x, UINT32_MAX), blocks(1, block.y, 65535), blocks(2, 1, 65535));
    each_item<<<grid, block, 0, static_cast<cudaStream_t>(call.stream)>>>(
        Item{call.begin[0], call.begin[1], call.begin[2]},
        Item{call.end[0], call.end[1], call.end[2]}, functor, params...);
    if (const cudaError_t result = cudaGetLastError(); result != cudaSuccess) {
        throw Error(EIO, cudaGetErrorString(result));
    }
}
#endif

template <bool OnCuda, class F, class... Params> int call_functor(const het_call *call) noexcept {
    try {
        [call]<std::size_t... Index>(std::index_sequence<Index...>) {
            const F &functor = *static_cast<const F *>(call->user);
            if constexpr (OnCuda) {
                run_on_cuda(*call, functor, from_value<Params>(call->args[Index])...);
            } else {
                run_on_cpu(*call, functor, from_value<Params>(call->args[Index])...);
            }
        }(std::index_sequence_for<Params...>{});
        return 0;
    } catch (const Error &error) {
        return het_fail(-error.code(), error.what());
    } catch (const std::exception &error) {
        return het_fail(-EIO, error.what());
    } catch (...) {
        return het_fail(-EIO, "it threw an exception of unknown type");
    }
}

template <bool OnCuda, class F, class Index, class... Params>
Kernel<std::decay_t<Params>...> make(const std::string &name, F functor, const het_cost *cost,
                                     void (F::* /*call*/)(Index, Params...) const,
                                     const char *opencl_source = nullptr) {
    auto owned = std::make_unique<F>(std::move(functor));
    auto desc = detail::sized<het_kernel_desc>();
    desc.name = name.c_str();
    desc.cpu = call_functor<false, F, std::decay_t<Params>...>;
#ifdef __CUDACC__
    if constexpr (OnCuda) {
        desc.cuda = call_functor<true, F, std::decay_t<Params>...>;
    }
#endif
    desc.user = owned.get();
    desc.release = [](void *user) { delete static_cast<F *>(user); };
    desc.cost = cost;
    desc.opencl_source = opencl_source;
    Kernel<std::decay_t<Params>...> kernel(desc);
    [[maybe_unused]] const F *const now_the_kernels = owned.release();
    return kernel;
}

} // namespace variants

/// A kernel from a functor that takes a het::Item and then the job's arguments. It runs on the CPU,
/// and on CUDA devices if nvcc compiles this call. `name` is what its profile is kept under.
///
///     auto saxpy = het::kernel("saxpy", Saxpy{});
template <class F> auto kernel(const std::string &name, F functor) {
    return variants::make<true>(name, std::move(functor), nullptr, &F::operator());
}

/// With the cost of one work-item, to guide its first placement.
///
///     auto saxpy = het::kernel("saxpy", Saxpy{}, {.flops = 2});
template <class F> auto kernel(const std::string &name, F functor, het_cost cost) {
    cost.struct_size = sizeof cost;
    return variants::make<true>(name, std::move(functor), &cost, &F::operator());
}

/// The same for any lambda or functor, on the CPU only. An exception fails the job.
///
///     auto print = het::cpu_kernel("print", [](het::Item, het::In<int> n) { std::cout << n[0]; });
template <class F> auto cpu_kernel(const std::string &name, F functor) {
    return variants::make<false>(name, std::move(functor), nullptr, &F::operator());
}

/// A functor for the CPU, and the same kernel in OpenCL C for all other devices.
///
///     auto blur = het::cpu_kernel("blur", [](het::Part part, het::InOut<float> x) {...}, source);
template <class F>
auto cpu_kernel(const std::string &name, F functor, const std::string &opencl_source) {
    return variants::make<false>(name, std::move(functor), nullptr, &F::operator(),
                                 opencl_source.c_str());
}

} // namespace with_cuda or without_cuda
} // namespace het
