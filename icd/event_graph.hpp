// SPDX-License-Identifier: MIT
// The life of a command.
//
// libhet gives the result of running jobs in the order of their submission, and overlaps those that
// share no data. So a command needn't wait for its predecessors to end. It is submitted as soon as
// they are, which is at once unless a user event holds one of them back.
//
// Its event becomes complete only when its jobs are done and its predecessors are complete, so the
// program sees OpenCL's order. The submitted events with no open predecessor are the frontier.
// OpenCL's calls poll the frontier. Only while a callback is registered does libhet report each
// job's end.
#pragma once

#include "callback_thread.hpp"
#include "event.hpp"

namespace het::icd {

/// Its functions need the platform's mutex.
class EventGraph {
public:
    EventGraph() : callbacks_([this] { poll(); }) {}

    /// Throws, and adds nothing, if libhet refuses the command at once.
    void add(const std::shared_ptr<Event> &event, Event::List predecessors);

    /// Ends a user event.
    void set_status(Event &event, cl_int status);

    void add_callback(Event &event, cl_int status, Event::Function function, void *user);

    /// Ends all events that can be.
    void poll();

    /// Returns once all have ended, and gives up the mutex meanwhile.
    void wait(Event::List events);

    /// Until the matching end_watching(), events end without the program's asking.
    void begin_watching();
    void end_watching() { --watchers_; }

private:
    static void submit(Event &event);
    void release_successors(Event &event);
    void join_frontier(Event &event);
    void watch(const Event &event);
    bool try_to_end(Event &event);
    void end(Event &event, cl_int status);
    void run_callbacks(Event &event);

    std::list<std::shared_ptr<Event>> frontier_;
    std::condition_variable_any released_; ///< told when a user event ends
    std::size_t watchers_ = 0;
    CallbackThread callbacks_;
};

} // namespace het::icd
