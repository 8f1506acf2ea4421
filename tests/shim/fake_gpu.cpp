// SPDX-License-Identifier: MIT
#include "fake_gpu.hpp"

#include <cstdlib>

namespace fake {
namespace {

/// The shim's threads may call the driver until the process is gone, so this is never destroyed.
struct State {
    std::mutex mutex;
    std::array<CUctx_st, 2> primaries{{{0}, {1}}};
    std::list<CUstream_st> streams;
    std::map<std::pair<CUcontext, std::thread::id>, CUstream> default_streams;
    std::vector<int> visible;
};

State &state() {
    static State &only = *new State;
    return only;
}

void advance(CUstream_st &stream, Clock::time_point now) {
    for (; !stream.queue.empty(); stream.queue.pop_front()) {
        const Operation &next = stream.queue.front();
        if (next.waits_for != nullptr && *next.waits_for == 0) {
            stream.free_at = now;
            return;
        }
        const auto end = std::max(stream.free_at, next.submitted) + next.length;
        if (end > now) {
            return;
        }
        stream.free_at = end;
        if (next.sets != nullptr) {
            *next.sets = 1;
        }
        if (next.event) {
            *next.event = end;
        }
    }
}

} // namespace

Driver::Driver() : lock_(state().mutex) {
    for (CUstream_st &each : state().streams) {
        advance(each, Clock::now());
    }
}

std::vector<int> &Driver::visible() { return state().visible; }

CUcontext Driver::primary(CUdevice device) { return &state().primaries.at(device); }

CUstream Driver::make_stream() { return &state().streams.emplace_back(CUstream_st{current()}); }

CUstream_st &Driver::stream(CUstream handle, bool per_thread) {
    if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        return *handle;
    }
    per_thread = handle == CU_STREAM_PER_THREAD || (handle == nullptr && per_thread);
    CUstream &found = state().default_streams[{current(), per_thread ? std::this_thread::get_id()
                                                                     : std::thread::id()}];
    found = found != nullptr ? found : make_stream();
    return *found;
}

CUresult Driver::submit(CUstream_st &stream, Operation operation) {
    if (stream.capture) {
        stream.captured.push_back(std::move(operation));
        return CUDA_SUCCESS;
    }
    operation.submitted = Clock::now();
    if (!operation.event) {
        std::chrono::nanoseconds ahead{};
        for (const Operation &each : stream.queue) {
            ahead += each.length;
        }
        longest_queue = std::max(longest_queue, ahead);
    }
    stream.queue.push_back(std::move(operation));
    return CUDA_SUCCESS;
}

CUresult Driver::check_unsafe_call() {
    CUresult result = CUDA_SUCCESS;
    for (CUstream_st &each : state().streams) {
        if (!each.capture || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
            continue;
        }
        if (each.capturer == std::this_thread::get_id()
                ? each.capture != CU_STREAM_CAPTURE_MODE_RELAXED
                : each.capture == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                      capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL) {
            each.capture_spoiled = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

CUevent_st &Driver::checked(CUevent event) {
    if (event->context == nullptr || event->resets != event->context->resets) {
        std::abort();
    }
    return *event;
}

} // namespace fake
