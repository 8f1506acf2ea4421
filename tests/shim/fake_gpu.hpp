// SPDX-License-Identifier: MIT
// The state of a fake CUDA driver with two GPUs, which CUDA_VISIBLE_DEVICES orders.
//
// Every kernel is that of tests/system/cuda_client.py: it waits for a flag, takes a given time and
// sets another flag. Streams advance by the clock whenever the driver is called. The rules of
// stream capture are enforced, and using an event of a destroyed context aborts.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace fake {

using Clock = std::chrono::steady_clock;
using Moment = std::optional<Clock::time_point>;

struct Operation {
    std::chrono::nanoseconds length{};
    const std::atomic<int> *waits_for = nullptr;
    std::atomic<int> *sets = nullptr;
    std::shared_ptr<Moment> event;
    Clock::time_point submitted;
};

} // namespace fake

struct CUctx_st {
    CUdevice device = 0;
    int references = 0;
    int resets = 0;
    bool active = false;
};

struct CUstream_st {
    CUcontext context = nullptr;
    std::deque<fake::Operation> queue;
    fake::Clock::time_point free_at;
    std::optional<CUstreamCaptureMode> capture;
    std::thread::id capturer;
    bool capture_spoiled = false;
    std::vector<fake::Operation> captured;
};

struct CUevent_st {
    CUcontext context = nullptr;
    int resets = 0; ///< of its context, when it was made
    bool timed = false;
    std::shared_ptr<fake::Moment> time;
};

struct CUgraph_st {
    std::vector<fake::Operation> operations;
};

namespace fake {

/// Every call holds one. Making it advances the streams.
class Driver {
public:
    Driver();

    static std::vector<int> &visible();
    static CUcontext current() { return stack.empty() ? nullptr : stack.back(); }
    static CUcontext primary(CUdevice device);
    /// `per_thread` says what the null stream means.
    static CUstream_st &stream(CUstream handle, bool per_thread = false);
    static CUstream make_stream();
    static CUresult submit(CUstream_st &stream, Operation operation);
    /// For a call that stream capture forbids: fails, and spoils the captures that forbid it.
    static CUresult check_unsafe_call();
    static CUevent_st &checked(CUevent event);

    static inline thread_local std::vector<CUcontext> stack;
    static inline thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    /// The most work that any kernel has found ahead of it in its stream.
    static inline std::chrono::nanoseconds longest_queue{};

private:
    std::scoped_lock<std::mutex> lock_;
};

/// Pools give back what they don't use.
void on_synchronize();

} // namespace fake
