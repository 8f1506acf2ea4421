// SPDX-License-Identifier: MIT
#include "engines/opencl/command.hpp"

#include <thread>

namespace het::core::opencl {
namespace {

using namespace std::chrono_literals;

/// Positive while it is pending, negative if it failed.
cl_int state_of(const EventHandle &event) {
    return query<cl_int>(clGetEventInfo, event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

std::chrono::nanoseconds time_of(const EventHandle &event, cl_profiling_info moment) {
    return std::chrono::nanoseconds(query<cl_ulong>(clGetEventProfilingInfo, event.get(), moment));
}

cl_int await(const EventHandle &event) {
    cl_event raw = event.get();
    return clWaitForEvents(1, &raw);
}

} // namespace

Command::Command(cl_command_queue queue, After after) : queue_(queue) {
    for (const auto &fence : after) {
        const auto &earlier = static_cast<const Command &>(*fence);
        if (earlier.queue_ != queue) {
            after_.push_back(earlier.events_.back().get());
        }
    }
}

Command::~Command() {
    if (!events_.empty()) {
        await(events_.back());
    }
}

void Command::submit() {
    if (events_.empty()) {
        add("ordering commands", clEnqueueMarkerWithWaitList);
    }
    check(clFlush(queue_), "submitting a command");
}

void Command::finish() {
    submit();
    const cl_int result = await(events_.back());
    check_result();
    check(result, "waiting for a command");
}

void Command::check_result() const {
    for (const EventHandle &event : events_) {
        check(std::min(state_of(event), CL_SUCCESS), "running a command");
    }
    portable::check_status(status_);
}

std::optional<Seconds> Command::wait(std::chrono::nanoseconds patience) {
    // OpenCL has no wait with a timeout, so poll with sleeps that grow with the time waited.
    const auto start = Clock::now();
    while (state_of(events_.back()) > CL_COMPLETE) {
        const std::chrono::nanoseconds waited = Clock::now() - start;
        if (waited >= patience) {
            return std::nullopt;
        }
        if (waited < 50us) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(
                std::min<std::chrono::nanoseconds>({waited / 16, patience - waited, 1ms}));
        }
    }
    check_result();
    return std::max(0ns, time_of(events_.back(), CL_PROFILING_COMMAND_END) -
                             time_of(events_.front(), CL_PROFILING_COMMAND_START));
}

} // namespace het::core::opencl
