// SPDX-License-Identifier: MIT
#include "queue.hpp"

#include "event_graph.hpp"
#include "process.hpp"

namespace het::icd {
namespace {

void add_if_open(Event::List &list, const std::weak_ptr<Event> &known) {
    if (auto event = known.lock(); event && !event->ended()) {
        list.push_back(std::move(event));
    }
}

} // namespace

std::shared_ptr<Memory> Queue::memory_of(cl_mem handle) const {
    Memory &memory = Memory::of(handle);
    require(memory.context == context, CL_INVALID_CONTEXT);
    return memory.share();
}

Event::List Queue::open_commands() const {
    Event::List list;
    add_if_open(list, barrier_);
    for (const auto &event : unordered_) {
        add_if_open(list, event);
    }
    return list;
}

void Queue::remember(const std::shared_ptr<Event> &event, bool waits_for_all) {
    if (waits_for_all) {
        unordered_.clear();
    }
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0 ||
        event->type() == CL_COMMAND_BARRIER) {
        barrier_ = event;
        return;
    }
    if (unordered_.size() == unordered_.capacity()) {
        std::erase_if(unordered_, [](const auto &known) { return known.expired(); });
        unordered_.reserve(2 * unordered_.size());
    }
    unordered_.push_back(event);
}

void Queue::enqueue(Command command, const WaitList &list, bool blocks) {
    require((list.count != 0) == (list.events != nullptr), CL_INVALID_EVENT_WAIT_LIST);
    const bool waits_for_all = list.count == 0 && (command.type == CL_COMMAND_MARKER ||
                                                   command.type == CL_COMMAND_BARRIER);
    Event::List predecessors;
    if (waits_for_all) {
        predecessors = open_commands();
    } else {
        add_if_open(predecessors, barrier_);
    }
    for (cl_event handle : std::span(list.events, list.count)) {
        predecessors.push_back(Event::of(handle, CL_INVALID_EVENT_WAIT_LIST).share());
        require(predecessors.back()->context == context, CL_INVALID_CONTEXT);
    }
    const auto event = std::make_shared<Event>(
        *context, share(), (properties & CL_QUEUE_PROFILING_ENABLE) != 0, std::move(command));
    auto &graph = per_process<EventGraph>();
    graph.add(event, std::move(predecessors));
    remember(event, waits_for_all);
    if (blocks) {
        graph.wait({event});
        context->throw_failure();
        require(event->status() == CL_COMPLETE, event->status());
    }
    if (list.result != nullptr) {
        *list.result = event->hand_out();
    }
}

void Queue::finish() {
    const auto owner = context; // another thread may release the queue meanwhile
    per_process<EventGraph>().wait(open_commands());
    owner->throw_failure();
}

} // namespace het::icd
