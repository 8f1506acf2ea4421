// SPDX-License-Identifier: MIT
#pragma once

#include "command.hpp"

#include <list>

namespace het::icd {

/// A command's event or a user event. The EventGraph changes its state.
class Event final : public ObjectWith<Event, cl_event, CL_INVALID_EVENT> {
public:
    using List = std::vector<std::shared_ptr<Event>>;
    using Function = void(CL_CALLBACK *)(cl_event, cl_int, void *);

    /// In nanoseconds of CLOCK_MONOTONIC.
    struct Times {
        cl_ulong queued = 0, submitted = 0, start = 0, end = 0;
    };

    /// A user event.
    explicit Event(Context &owner)
        : context(owner.share()), command_{CL_COMMAND_USER}, status_(CL_SUBMITTED) {}

    Event(Context &owner, std::shared_ptr<Object> of_queue, bool with_times, Command command)
        : context(owner.share()), queue(std::move(of_queue)), timed(with_times),
          command_(std::move(command)) {}

    [[nodiscard]] bool usable() const override { return references() != 0 || in_callback_; }

    [[nodiscard]] cl_command_type type() const { return command_.type; }
    [[nodiscard]] cl_int status() const { return status_; }
    /// Whether it is complete or has failed.
    [[nodiscard]] bool ended() const { return status_ <= CL_COMPLETE; }
    [[nodiscard]] const Times &times() const { return times_; }

    const std::shared_ptr<Context> context;
    const std::shared_ptr<Object> queue; ///< a user event has none
    const bool timed = false;

private:
    friend class EventGraph;

    struct Callback {
        cl_int status;
        Function function;
        void *user;
    };

    /// Whether commands that wait for it can be handed to libhet.
    [[nodiscard]] bool releases_successors() const {
        return queue ? status_ <= CL_SUBMITTED : ended();
    }

    Command command_;
    cl_int status_ = CL_QUEUED;
    cl_int failure_ = CL_SUCCESS; ///< what its status will be in the end
    Times times_;
    std::vector<Job> jobs_;

    List predecessors_, successors_;    ///< emptied when it ends
    std::size_t held_by_ = 0;           ///< predecessors that don't release their successors yet
    std::size_t open_predecessors_ = 0; ///< those that haven't ended
    std::list<std::shared_ptr<Event>>::iterator in_frontier_;

    std::vector<Callback> callbacks_;
    bool in_callback_ = false;
};

} // namespace het::icd
