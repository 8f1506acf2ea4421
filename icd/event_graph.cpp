// SPDX-License-Identifier: MIT
#include "event_graph.hpp"

#include "process.hpp"

#include <algorithm>

namespace het::icd {
namespace {

constexpr cl_int predecessor_failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

cl_ulong now_ns() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// `times.start` is the end of the latest predecessor so far.
void read_times(const Job &job, Event::Times &times) {
    std::vector<het_share> shares(std::max(het_event_shares(job.get(), nullptr, 0), 0),
                                  {.struct_size = sizeof(het_share)});
    het_event_shares(job.get(), shares.data(), shares.size());
    std::erase_if(shares, [](const het_share &share) { return share.end_ns == 0; });
    times.start = std::max(times.start, times.submitted);
    if (!shares.empty()) {
        times.start =
            std::max(times.start, std::ranges::min(shares, {}, &het_share::begin_ns).begin_ns);
        times.end = std::ranges::max(shares, {}, &het_share::end_ns).end_ns;
    }
    times.end = std::max(times.end, times.start + 1);
}

} // namespace

void EventGraph::add(const std::shared_ptr<Event> &event, Event::List predecessors) {
    event->times_.queued = event->timed ? now_ns() : 0;
    for (const auto &earlier : predecessors) {
        event->failure_ = earlier->failure_ != CL_SUCCESS ? predecessor_failed : event->failure_;
        event->times_.start = std::max(event->times_.start, earlier->times_.end);
        event->held_by_ += earlier->releases_successors() ? 0 : 1;
    }
    std::erase_if(predecessors, [](const auto &earlier) { return earlier->ended(); });
    event->predecessors_ = std::move(predecessors);
    event->open_predecessors_ = event->predecessors_.size();
    if (event->held_by_ == 0) {
        submit(*event);
    }
    for (const auto &earlier : event->predecessors_) {
        earlier->successors_.push_back(event);
    }
    if (event->open_predecessors_ == 0) {
        join_frontier(*event);
    }
    // A program that never waits must not pile up events. An unfinished one goes to the back, so
    // that each queue has its turn.
    while (!frontier_.empty() && try_to_end(*frontier_.front())) {
    }
    if (!frontier_.empty()) {
        frontier_.splice(frontier_.end(), frontier_, frontier_.begin());
    }
}

void EventGraph::submit(Event &event) {
    // Times are only of use if the commands of a queue don't overlap.
    Ordering ordering{.timed = event.timed};
    if (event.timed) {
        event.times_.submitted = now_ns();
        for (const auto &earlier : event.predecessors_) {
            std::ranges::transform(earlier->jobs_, std::back_inserter(ordering.after), &Job::get);
        }
    }
    if (event.failure_ == CL_SUCCESS) {
        event.jobs_ = event.command_.submit(std::move(ordering));
    }
    event.status_ = CL_SUBMITTED;
}

void EventGraph::release_successors(Event &event) {
    for (std::vector<Event *> released{&event}; !released.empty();) {
        const Event &earlier = *released.back();
        released.pop_back();
        for (const auto &later : earlier.successors_) {
            later->failure_ = earlier.failure_ != CL_SUCCESS ? predecessor_failed : later->failure_;
            if (--later->held_by_ != 0) {
                continue;
            }
            try {
                submit(*later);
            } catch (const Error &error) {
                later->context->note_failure(error);
                later->failure_ = error.code;
                later->status_ = CL_SUBMITTED;
            }
            run_callbacks(*later);
            released.push_back(later.get());
        }
    }
}

void EventGraph::set_status(Event &event, cl_int status) {
    event.failure_ = status;
    release_successors(event);
    end(event, status);
    released_.notify_all();
}

void EventGraph::join_frontier(Event &event) {
    event.in_frontier_ = frontier_.insert(frontier_.end(), event.share());
    if (watchers_ != 0) {
        watch(event);
    }
}

void EventGraph::watch(const Event &event) {
    for (const Job &job : event.jobs_) {
        het_event_notify(
            job.get(), [](void *thread) { static_cast<CallbackThread *>(thread)->wake(); },
            &callbacks_);
    }
    if (event.jobs_.empty()) {
        callbacks_.wake();
    }
}

void EventGraph::begin_watching() {
    callbacks_.start();
    if (watchers_++ == 0) {
        for (const auto &event : frontier_) {
            watch(*event);
        }
    }
}

bool EventGraph::try_to_end(Event &event) {
    if (!std::ranges::all_of(event.jobs_, is_done)) {
        return false;
    }
    for (const Job &job : event.jobs_) {
        if (het_event_status(job.get()) < 0 && event.failure_ == CL_SUCCESS) {
            event.failure_ = CL_OUT_OF_RESOURCES;
            event.context->note_failure({event.failure_, het_last_error()});
        }
    }
    if (event.timed && event.failure_ == CL_SUCCESS) {
        read_times(event.jobs_.front(), event.times_);
    }
    const std::shared_ptr<Event> kept = std::move(*event.in_frontier_);
    frontier_.erase(event.in_frontier_);
    end(event, event.failure_);
    return true;
}

void EventGraph::end(Event &event, cl_int status) {
    event.status_ = status;
    event.jobs_ = {};
    event.predecessors_ = {};
    event.command_ = {event.type()};
    for (const auto &later : std::exchange(event.successors_, {})) {
        if (status != CL_COMPLETE && later->failure_ == CL_SUCCESS) {
            later->failure_ = predecessor_failed;
        }
        later->times_.start = std::max(later->times_.start, event.times_.end);
        if (--later->open_predecessors_ == 0) {
            join_frontier(*later);
        }
    }
    run_callbacks(event);
}

void EventGraph::poll() {
    // Events that join the frontier meanwhile are put at its end, and so are reached too.
    for (auto unfinished = frontier_.end();;) {
        const auto next = unfinished == frontier_.end() ? frontier_.begin() : std::next(unfinished);
        if (next == frontier_.end()) {
            return;
        }
        if (!try_to_end(**next)) {
            unfinished = next;
        }
    }
}

void EventGraph::wait(Event::List events) {
    // This is a depth-first search that waits for the newest jobs first. The older ones are then
    // nearly always done, so the thread sleeps once.
    while (!events.empty()) {
        const std::shared_ptr<Event> event = events.back();
        const auto running = std::ranges::find_if_not(event->jobs_, is_done);
        if (event->ended()) {
            events.pop_back();
        } else if (!event->releases_successors()) {
            released_.wait(per_process<PlatformMutex>());
        } else if (running != event->jobs_.end()) {
            // NOLINTNEXTLINE(performance-unnecessary-copy-*): another thread may end the event
            const Job job = *running;
            const Unlocked unlocked;
            het_event_wait(job.get());
        } else if (event->open_predecessors_ != 0) {
            events.insert(events.end(), event->predecessors_.begin(), event->predecessors_.end());
        } else {
            try_to_end(*event);
        }
    }
    callbacks_.catch_up();
}

void EventGraph::add_callback(Event &event, cl_int status, Event::Function function, void *user) {
    begin_watching();
    event.callbacks_.push_back({status, function, user});
    run_callbacks(event);
}

void EventGraph::run_callbacks(Event &event) {
    std::erase_if(event.callbacks_, [&](const Event::Callback &callback) {
        if (event.status_ > callback.status) {
            return false;
        }
        end_watching();
        const cl_int status = event.status_ < 0 ? event.status_ : callback.status;
        callbacks_.add([kept = event.share(), callback, status] {
            cl_event handle = kept->handle();
            kept->in_callback_ = true;
            {
                const Unlocked unlocked;
                callback.function(handle, status, callback.user);
            }
            kept->in_callback_ = false;
        });
        return true;
    });
}

} // namespace het::icd
