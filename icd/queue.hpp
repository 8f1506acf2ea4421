// SPDX-License-Identifier: MIT
#pragma once

#include "event.hpp"

namespace het::icd {

/// The last three arguments of each clEnqueue call.
struct WaitList {
    cl_uint count;
    const cl_event *events;
    cl_event *result;
};

/// Gives each command its predecessors.
class Queue final : public ObjectWith<Queue, cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
public:
    Queue(Context &owner, cl_command_queue_properties given)
        : context(owner.share()), properties(given) {}

    /// A memory object of the queue's context.
    [[nodiscard]] std::shared_ptr<Memory> memory_of(cl_mem handle) const;

    void enqueue(Command command, const WaitList &list, bool blocks = false);
    void finish();

    const std::shared_ptr<Context> context;
    const cl_command_queue_properties properties;

private:
    [[nodiscard]] Event::List open_commands() const;
    void remember(const std::shared_ptr<Event> &event, bool waits_for_all);

    /// The latest command that all later ones wait for. In order, that is each command.
    std::weak_ptr<Event> barrier_;
    /// The commands that the barrier doesn't wait for.
    std::vector<std::weak_ptr<Event>> unordered_;
};

} // namespace het::icd
