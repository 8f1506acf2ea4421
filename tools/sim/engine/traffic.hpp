// SPDX-License-Identifier: MIT
#pragma once

#include "engine/timeline.hpp"

namespace het::sim {

/// Where each datum is, and its copies from memory to memory.
class Traffic {
public:
    Traffic(const Scenario &scenario, Timeline &timeline);

    /// Says where a job's output will be made. That comes before any want() of it.
    void expect(Id datum, std::size_t memory);
    void made(Id datum);
    /// A new datum that is `part` of another, and is in `memory` alone.
    Id cut(Id datum, double part, std::size_t memory);

    /// Gets it on its way to `memory` for `job`. Returns false if it is there; else `ticket`,
    /// unless that is none, is added to `served` when it arrives.
    bool want(Id datum, std::size_t memory, Id job, Id ticket);
    /// One of its readers has finished.
    void used(Id datum);

    [[nodiscard]] std::size_t origin(Id datum) const { return data_[datum].origin; }
    /// Or will be, with no further copy.
    [[nodiscard]] bool is_in(Id datum, std::size_t memory) const {
        return find(datum, memory) != none;
    }
    /// Calls `see` with each of those memories.
    template <class See> void each_memory(Id datum, const See &see) const {
        for (Id next = data_[datum].first; next != none; next = presences_[next].next) {
            see(presences_[next].memory);
        }
    }
    /// Until the last link on that way has carried what it has been given.
    [[nodiscard]] Seconds backlog(std::size_t from, std::size_t to) const;

    // The timeline's events.
    void set_up(Id copy);
    void copied(Id copy);

    std::vector<Id> served;

private:
    struct Placed {
        double bytes = 0;
        Id origin = none, first = none; ///< a memory, and the list of its presences
        Id readers = 0;
        bool pageable = false, counted = false;
    };
    struct Presence {
        Id memory, next;
        Id first_waiter = none, last_waiter = none;
        bool arrived = false;
    };
    /// A ticket, or else a copy that goes on from here.
    struct Waiter {
        Id ticket, copy, next;
    };
    struct Copy {
        Id datum, link, presence, job;
        Id span = none;
    };
    struct Lane {
        std::deque<Id> queue;
        Seconds backlog{};
        bool busy = false, stalled = false; ///< the second: for want of a copy engine
    };

    [[nodiscard]] Id find(Id datum, std::size_t memory) const;
    Id add_presence(Id datum, std::size_t memory);
    Id presence_in(Id datum, std::size_t memory, Id job);
    void wait_on(Id presence, Waiter waiter);
    void arrive(Id datum, Id presence);
    [[nodiscard]] Seconds time_of(const Copy &copy) const;
    void enqueue(Id copy);
    void pump(Id link);
    void start(Id copy);

    const Platform &platform_;
    const Workload &workload_;
    Timeline &timeline_;
    std::vector<Placed> data_;
    std::deque<Presence> presences_;
    std::deque<Waiter> waiters_;
    std::deque<Copy> copies_;
    std::unordered_map<Id, Lane> lanes_;   ///< by link
    std::vector<unsigned> engines_;        ///< by memory: the free ones
    std::vector<std::vector<Id>> stalled_; ///< by memory: the links that wait for one
    std::vector<double> held_;             ///< by memory
    std::vector<Id> payer_; ///< by memory: the device that its copies' energy counts for
};

/// Whether `device` works on data in `memory` where it lies, so that each job pulls it anew.
inline bool reads_in_place(const Platform &platform, const model::Device &device,
                           std::size_t memory) {
    return platform.memories[device.memory].spill == memory;
}

} // namespace het::sim
