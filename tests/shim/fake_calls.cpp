// SPDX-License-Identifier: MIT
// The fake driver's calls for devices, contexts, streams, events and launches.
#include "fake_gpu.hpp"

#include <dlfcn.h>

#include <cstring>
#include <string>
#include <utility>

#undef cuEventElapsedTime

using fake::Driver;

namespace {

CUresult launch(CUfunction kernel, CUstream stream, bool per_thread, void **arguments) {
    const Driver driver;
    if (kernel == nullptr) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    return Driver::submit(Driver::stream(stream, per_thread),
                          {std::chrono::nanoseconds(*static_cast<long *>(arguments[0])),
                           *static_cast<std::atomic<int> **>(arguments[1]),
                           *static_cast<std::atomic<int> **>(arguments[2])});
}

CUresult launch_graph(CUgraphExec graph, CUstream stream, bool per_thread) {
    const Driver driver;
    for (const fake::Operation &operation : reinterpret_cast<CUgraph>(graph)->operations) {
        Driver::submit(Driver::stream(stream, per_thread), operation);
    }
    return CUDA_SUCCESS;
}

/// Sets an output under the driver's lock.
template <class T, class Make> CUresult give(T *output, const Make &make) {
    const Driver driver;
    *output = make();
    return CUDA_SUCCESS;
}

} // namespace

// NOLINTBEGIN(misc-use-internal-linkage, readability-*): the names are those of cuda.h
extern "C" {

CUresult cuInit(unsigned /*flags*/) {
    const Driver driver;
    const char *const given = std::getenv("CUDA_VISIBLE_DEVICES");
    Driver::visible().clear();
    for (const char digit : std::string(given != nullptr ? given : "01")) {
        if (digit != ',') {
            Driver::visible().push_back(digit - '0');
        }
    }
    return Driver::visible().empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

/// From version 99,000 on, cuLaunchKernel is this, which the shim can't know.
CUresult cuLaunchKernel_v99(double first, int second, double *product) {
    *product = first * second;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult * /*status*/) {
    Dl_info own{};
    dladdr(reinterpret_cast<void *>(&cuLaunchKernel_v99), &own);
    void *const library = dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    const bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    *function = nullptr;
    for (const char *suffix :
         {version >= 99000 ? "_v99" : "?", per_thread ? "_ptsz" : "?", "_v2", ""}) {
        *function =
            *function != nullptr ? *function : dlsym(library, (name + std::string(suffix)).c_str());
    }
    return CUDA_SUCCESS;
}

CUresult fakeLongestQueue(long *nanoseconds) {
    return give(nanoseconds, [] { return std::exchange(Driver::longest_queue, {}).count(); });
}

CUresult cuDeviceGetCount(int *count) {
    return give(count, [] { return static_cast<int>(Driver::visible().size()); });
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    const Driver driver;
    std::memset(uuid, 0xa0 + Driver::visible().at(device), sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    return give(context, [&] {
        ++Driver::primary(device)->references;
        Driver::primary(device)->active = true;
        return Driver::primary(device);
    });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    const Driver driver;
    ++Driver::primary(device)->resets;
    Driver::primary(device)->active = false;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    if (const Driver driver; --Driver::primary(device)->references > 0) {
        return CUDA_SUCCESS;
    }
    return cuDevicePrimaryCtxReset(device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned * /*flags*/, int *active) {
    return give(active, [&] { return Driver::primary(device)->active ? 1 : 0; });
}

CUresult cuCtxGetCurrent(CUcontext *context) { return give(context, Driver::current); }

CUresult cuCtxGetDevice(CUdevice *device) {
    return give(device, [] { return Driver::current()->device; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
    Driver::stack.push_back(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    *context = Driver::current();
    Driver::stack.pop_back();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    Driver::stack = {context};
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule * /*module*/, const void * /*image*/) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule /*module*/, const char * /*name*/) {
    return give(kernel, [] { return reinterpret_cast<CUfunction>(new int); });
}

CUresult cuStreamCreate(CUstream *stream, unsigned /*flags*/) {
    return give(stream, Driver::make_stream);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    return give(context, [&] { return Driver::stream(stream).context; });
}

CUresult cuStreamSynchronize(CUstream stream) {
    for (;; std::this_thread::sleep_for(std::chrono::microseconds(20))) {
        if (const Driver driver; Driver::stream(stream).queue.empty()) {
            fake::on_synchronize();
            return CUDA_SUCCESS;
        }
    }
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    std::swap(*mode, Driver::capture_mode);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    return give(status, [&] {
        return Driver::stream(stream).capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                              : CU_STREAM_CAPTURE_STATUS_NONE;
    });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    const Driver driver;
    stream->capture = mode;
    stream->capturer = std::this_thread::get_id();
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    const Driver driver;
    stream->capture.reset();
    *graph = new CUgraph_st{std::exchange(stream->captured, {})};
    return std::exchange(stream->capture_spoiled, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                         : CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode * /*nodes*/, size_t *count) {
    return give(count, [&] { return graph->operations.size(); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *made, CUgraph graph,
                                     unsigned long long /*flags*/) {
    return give(made, [&] { return reinterpret_cast<CUgraphExec>(graph); });
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    return give(event, [&] {
        return new CUevent_st{Driver::current(), Driver::current()->resets,
                              (flags & CU_EVENT_DISABLE_TIMING) == 0};
    });
}

CUresult cuEventDestroy(CUevent event) {
    const Driver driver;
    Driver::checked(event).context = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    const Driver driver;
    if (Driver::checked(event).context != Driver::stream(stream).context) {
        std::abort();
    }
    event->time = std::make_shared<fake::Moment>();
    return Driver::submit(Driver::stream(stream), {.event = event->time});
}

CUresult cuEventQuery(CUevent event) {
    const Driver driver;
    if (const CUresult result = Driver::check_unsafe_call(); result != CUDA_SUCCESS) {
        return result;
    }
    return Driver::checked(event).time->has_value() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    const Driver driver;
    const fake::Moment &from = *Driver::checked(start).time;
    const fake::Moment &to = *Driver::checked(end).time;
    if (!start->timed || !end->timed || !from || !to) {
        std::abort();
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
    return Driver::check_unsafe_call();
}

#define SHAPE unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned
#define LAUNCHES(suffix, per_thread)                                                               \
    CUresult cuLaunchKernel##suffix(CUfunction kernel, SHAPE, CUstream stream, void **arguments,   \
                                    void **) {                                                     \
        return launch(kernel, stream, per_thread, arguments);                                      \
    }                                                                                              \
    CUresult cuLaunchCooperativeKernel##suffix(CUfunction kernel, SHAPE, CUstream stream,          \
                                               void **arguments) {                                 \
        return launch(kernel, stream, per_thread, arguments);                                      \
    }                                                                                              \
    CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig *config, CUfunction kernel,             \
                                      void **arguments, void **) {                                 \
        return launch(kernel, config->hStream, per_thread, arguments);                             \
    }                                                                                              \
    CUresult cuGraphLaunch##suffix(CUgraphExec graph, CUstream stream) {                           \
        return launch_graph(graph, stream, per_thread);                                            \
    }
LAUNCHES(, false)
LAUNCHES(_ptsz, true)

} // extern "C"
// NOLINTEND(misc-use-internal-linkage, readability-*)
