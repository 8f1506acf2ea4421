// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/api.hpp"
#include "hal/engine.hpp"
#include "kernels/portable/builtins.hpp"

namespace het::core::opencl {

/// Operations on one queue that succeed or fail together.
class Command : public Fence {
public:
    explicit Command(cl_command_queue queue, After after = {});
    /// Waits, so that a command that failed half way leaves nothing running on its memory.
    ~Command() override;

    /// Calls a clEnqueue function, given the arguments between its queue and its events.
    void add(const char *what, auto function, auto... args) {
        cl_event event = nullptr;
        check(function(queue_, args..., static_cast<cl_uint>(after_.size()),
                       after_.empty() ? nullptr : after_.data(), &event),
              what);
        events_.emplace_back(event);
        after_.clear();
    }

    [[nodiscard]] bool empty() const { return events_.empty(); }

    /// Where a built-in's status must be by the time the operations are done.
    portable::Status *status() { return &status_; }

    /// Ends the command, while the fences that it comes after still exist.
    void submit();
    /// Ends the command and waits for it.
    void finish();

    std::optional<Seconds> wait(std::chrono::nanoseconds patience) override;

private:
    /// Throws if it failed.
    void check_result() const;

    cl_command_queue queue_;
    std::vector<cl_event> after_;
    std::vector<EventHandle> events_;
    portable::Status status_ = 0;
};

} // namespace het::core::opencl
