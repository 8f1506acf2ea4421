// SPDX-License-Identifier: MIT
#pragma once

#include "engine/timeline.hpp"

namespace het::sim {

/// Where each datum is, and its copies from memory to memory.
class Traffic {
public:
    Traffic(const Scenario &scenario, Timeline &timeline);

    /// Declares the memory in which a datum will be made. Call it before any want() of the datum.
    void expect(Id datum, std::size_t memory);
    void made(Id datum);
    /// Creates a datum that is the fraction `part` of another, and exists only in `memory`.
    Id cut(Id datum, double part, std::size_t memory);

    /// Requests a copy in `memory` for `job`. Returns false if one is there. Otherwise `execution`,
    /// unless that is none, is added to `served` when it arrives.
    bool want(Id datum, std::size_t memory, Id job, Id execution);
    /// Reports that one of the datum's readers has finished.
    void used(Id datum);

    [[nodiscard]] std::size_t origin(Id datum) const { return data_[datum].origin; }
    /// Whether the datum is in `memory`, or is already on its way there.
    [[nodiscard]] bool is_in(Id datum, std::size_t memory) const {
        return find(datum, memory) != none;
    }
    /// Calls `see` with each of those memories.
    template <class See> void each_memory(Id datum, const See &see) const {
        for (Id next = data_[datum].first; next != none; next = replicas_[next].next) {
            see(replicas_[next].memory);
        }
    }
    /// The time that the last link of this route needs for the copies in its queue.
    [[nodiscard]] Seconds backlog(std::size_t from, std::size_t to) const;

    // The timeline's events.
    void set_up(Id copy);
    void copied(Id copy);

    std::vector<Id> served;

private:
    struct DatumState {
        double bytes = 0;
        Id origin = none, first = none; ///< a memory, and the list of its replicas
        Id readers = 0;
        bool pageable = false, counted = false;
    };
    struct Replica {
        Id memory, next;
        Id first_waiter = none, last_waiter = none;
        bool arrived = false;
    };
    /// What waits for a replica: an execution, or else a copy over the route's next link.
    struct Waiter {
        Id execution, copy, next;
    };
    struct Copy {
        Id datum, link, replica, job;
        Id span = none;
    };
    struct LinkQueue {
        std::deque<Id> pending;
        Seconds backlog{};
        bool busy = false, stalled = false; ///< a stalled link waits for a copy engine
    };

    [[nodiscard]] Id find(Id datum, std::size_t memory) const;
    Id add_replica(Id datum, std::size_t memory);
    Id replica_in(Id datum, std::size_t memory, Id job);
    void wait_on(Id replica, Waiter waiter);
    void arrive(Id datum, Id replica);
    [[nodiscard]] Seconds time_of(const Copy &copy) const;
    void enqueue(Id copy);
    void start_queued(Id link);
    void start(Id copy);

    const Platform &platform_;
    const Workload &workload_;
    Timeline &timeline_;
    std::vector<DatumState> data_;
    std::deque<Replica> replicas_;
    std::deque<Waiter> waiters_;
    std::deque<Copy> copies_;
    std::unordered_map<Id, LinkQueue> queues_; ///< by link
    std::vector<unsigned> engines_;            ///< by memory: the free ones
    std::vector<std::vector<Id>> stalled_;     ///< by memory: the links that wait for one
    std::vector<double> bytes_held_;           ///< by memory
    std::vector<Id> energy_devices_; ///< by memory: the device that its copies' energy counts for
};

/// Whether `device` works on data in `memory` where it lies, so that each job pulls it anew.
inline bool reads_in_place(const Platform &platform, const model::Device &device,
                           std::size_t memory) {
    return platform.memories[device.memory].spill == memory;
}

} // namespace het::sim
