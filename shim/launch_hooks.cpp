// SPDX-License-Identifier: MIT
// The calls that launch kernels and graphs.
#include "base/shim_bypass.hpp"
#include "process.hpp"
#include "sharing/usage_probe.hpp"

#include <span>

namespace het::shim {
namespace {

struct Thread {
    int bypassing = 0;
    std::uint64_t previous_launch = 0;
};
thread_local Thread this_thread;

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32U);
}

/// What is about to be launched.
struct Work {
    const void *handle;              ///< of a kernel or a graph
    std::span<const unsigned> shape; ///< empty for a graph
    Stream stream;

    [[nodiscard]] LaunchKey key(Thread &thread) const {
        std::uint64_t own = mix(0, reinterpret_cast<std::uintptr_t>(handle));
        for (const unsigned each : shape) {
            own = mix(own, each);
        }
        const std::uint64_t previous = std::exchange(thread.previous_launch, own);
        return {own, shape.empty() ? own : mix(mix(1, previous), own)};
    }
};

/// Calls `launch` once the work may go to its GPU. Work that is being captured doesn't run yet, so
/// it is neither held nor counted, and nothing is added to its stream.
template <class Launch> Result govern(const Work &work, const Launch &launch) {
    Process *const process = Process::get();
    Thread &thread = this_thread;
    Context context = nullptr;
    if (process == nullptr || thread.bypassing != 0 || is_capturing(work.stream) ||
        driver.cuStreamGetCtx(work.stream, &context) != success) {
        return launch();
    }
    Gpu *const gpu = process->gpu_of(context);
    if (gpu == nullptr || !gpu->reporter.start()) {
        return launch();
    }
    // A daemon that admits the process later still gets the whole count.
    if (!gpu->pacer.gate.joined() && !core::probe_attached()) {
        const Result result = launch();
        gpu->pacer.count(result == success);
        return result;
    }
    const bool per_thread = work.stream == handle_of(DefaultStream::per_thread);
    auto admission =
        gpu->pacer.admit({context, work.stream, per_thread ? &thread : nullptr}, work.key(thread));
    const Result result = launch();
    gpu->pacer.launched(admission, result == success);
    if (admission.ends_idleness) {
        gpu->reporter.wake();
    }
    return result;
}

/// For the calls that take a shape as seven numbers.
template <class Launch, class... Rest>
Result launch_kernel(Launch launch, DefaultStream null_means, void *function, HET_SHAPE,
                     Stream stream, Rest... rest) {
    const std::array shape{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared};
    return govern({function, shape, explicit_stream(stream, null_means)}, [&] {
        return launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream,
                      rest...);
    });
}

Result launch_configured(decltype(driver.cuLaunchKernelEx) launch, DefaultStream null_means,
                         const LaunchConfig *config, void *function, void **arguments,
                         void **extra) {
    const auto call = [&] { return launch(config, function, arguments, extra); };
    return config == nullptr
               ? call()
               : govern({function, config->shape, explicit_stream(config->stream, null_means)},
                        call);
}

/// For the calls of CUDA 3, where the block is a state of the function.
template <class Launch>
Result launch_grid(void *function, int width, int height, Stream stream, const Launch &launch) {
    const std::array shape{static_cast<unsigned>(width), static_cast<unsigned>(height)};
    return govern({function, shape, explicit_stream(stream, DefaultStream::legacy)}, launch);
}

/// Each GPU admits its part in turn.
Result launch_on_each(std::span<const LaunchParams> parts, const std::function<Result()> &launch) {
    if (parts.empty()) {
        return launch();
    }
    const auto &[function, config, arguments] = parts.front();
    return govern({function, config.shape, explicit_stream(config.stream, DefaultStream::legacy)},
                  [&] { return launch_on_each(parts.subspan(1), launch); });
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HET_LAUNCH_HOOKS(suffix, null_means)                                                       \
    Result cuLaunchKernel##suffix(void *function, HET_SHAPE, Stream stream, void **arguments,      \
                                  void **extra) {                                                  \
        return launch_kernel(driver.cuLaunchKernel##suffix, null_means, function, grid_x, grid_y,  \
                             grid_z, block_x, block_y, block_z, shared, stream, arguments, extra); \
    }                                                                                              \
    Result cuLaunchCooperativeKernel##suffix(void *function, HET_SHAPE, Stream stream,             \
                                             void **arguments) {                                   \
        return launch_kernel(driver.cuLaunchCooperativeKernel##suffix, null_means, function,       \
                             grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream,    \
                             arguments);                                                           \
    }                                                                                              \
    Result cuLaunchKernelEx##suffix(const LaunchConfig *config, void *function, void **arguments,  \
                                    void **extra) {                                                \
        return launch_configured(driver.cuLaunchKernelEx##suffix, null_means, config, function,    \
                                 arguments, extra);                                                \
    }                                                                                              \
    Result cuGraphLaunch##suffix(void *graph, Stream stream) {                                     \
        return govern({graph, {}, explicit_stream(stream, null_means)},                            \
                      [&] { return driver.cuGraphLaunch##suffix(graph, stream); });                \
    }
// NOLINTEND(bugprone-macro-parentheses)
HET_LAUNCH_HOOKS(, DefaultStream::legacy)
HET_LAUNCH_HOOKS(_ptsz, DefaultStream::per_thread)
#undef HET_LAUNCH_HOOKS

Result cuLaunchCooperativeKernelMultiDevice(LaunchParams *launches, unsigned count,
                                            unsigned flags) {
    return launch_on_each({launches, launches != nullptr ? count : 0}, [&] {
        return driver.cuLaunchCooperativeKernelMultiDevice(launches, count, flags);
    });
}

Result cuLaunch(void *function) {
    return launch_grid(function, 1, 1, nullptr, [&] { return driver.cuLaunch(function); });
}

Result cuLaunchGrid(void *function, int width, int height) {
    return launch_grid(function, width, height, nullptr,
                       [&] { return driver.cuLaunchGrid(function, width, height); });
}

Result cuLaunchGridAsync(void *function, int width, int height, Stream stream) {
    return launch_grid(function, width, height, stream,
                       [&] { return driver.cuLaunchGridAsync(function, width, height, stream); });
}

} // namespace het::shim

void het_shim_bypass(int change) { het::shim::this_thread.bypassing += change; }
