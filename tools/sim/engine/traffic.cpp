// SPDX-License-Identifier: MIT
#include "engine/traffic.hpp"

namespace het::sim {

Traffic::Traffic(const Scenario &scenario, Timeline &timeline)
    : platform_(scenario.platform), workload_(scenario.workload), timeline_(timeline),
      stalled_(platform_.memories.size()), bytes_held_(stalled_.size()),
      energy_devices_(stalled_.size(), none) {
    timeline_.run.peak_bytes.resize(bytes_held_.size());
    for (const model::Memory &memory : platform_.memories) {
        engines_.push_back(memory.copy_engines);
    }
    for (auto device = platform_.devices.size(); device-- > 0;) {
        energy_devices_[platform_.devices[device].memory] = static_cast<Id>(device);
    }
    energy_devices_[host_memory] = none;
    data_.reserve(workload_.data.size());
    for (const Datum &datum : workload_.data) {
        const auto index = static_cast<Id>(data_.size());
        data_.push_back({.bytes = datum.bytes, .pageable = datum.pageable, .counted = true});
        if (datum.producer == none) {
            expect(index, datum.home);
            made(index);
        }
    }
    for (Id job = 0; job < workload_.size(); ++job) {
        for (const Need &need : workload_.needs[job]) {
            if (need.datum != none) {
                ++data_[need.datum].readers;
            }
        }
    }
}

Id Traffic::find(Id datum, std::size_t memory) const {
    Id replica = data_[datum].first;
    while (replica != none && replicas_[replica].memory != memory) {
        replica = replicas_[replica].next;
    }
    return replica;
}

Id Traffic::add_replica(Id datum, std::size_t memory) {
    replicas_.push_back({static_cast<Id>(memory), data_[datum].first});
    return data_[datum].first = static_cast<Id>(replicas_.size() - 1);
}

void Traffic::expect(Id datum, std::size_t memory) {
    data_[datum].origin = static_cast<Id>(memory);
    add_replica(datum, memory);
}

void Traffic::made(Id datum) {
    const Datum *const stated = datum < workload_.data.size() ? &workload_.data[datum] : nullptr;
    if (stated != nullptr && stated->producer != none && !stated->result &&
        data_[datum].readers == 0) {
        data_[datum].counted = false;
    }
    arrive(datum, find(datum, data_[datum].origin));
}

Id Traffic::cut(Id datum, double part, std::size_t memory) {
    const auto slice = static_cast<Id>(data_.size());
    data_.push_back({.bytes = data_[datum].bytes * part, .pageable = data_[datum].pageable});
    expect(slice, memory);
    made(slice);
    return slice;
}

void Traffic::wait_on(Id replica, Waiter waiter) {
    const auto index = static_cast<Id>(waiters_.size());
    waiters_.push_back(waiter);
    Replica &place = replicas_[replica];
    (place.first_waiter == none ? place.first_waiter : waiters_[place.last_waiter].next) = index;
    place.last_waiter = index;
}

Id Traffic::replica_in(Id datum, std::size_t memory, Id job) {
    if (const Id known = find(datum, memory); known != none) {
        return known;
    }
    const auto link = static_cast<Id>(platform_.last_link(data_[datum].origin, memory));
    const Id source = replica_in(datum, platform_.links[link].from, job);
    const Id replica = add_replica(datum, memory);
    const auto copy = static_cast<Id>(copies_.size());
    copies_.push_back({datum, link, replica, job});
    if (replicas_[source].arrived) {
        enqueue(copy);
    } else {
        wait_on(source, {none, copy, none});
    }
    return replica;
}

bool Traffic::want(Id datum, std::size_t memory, Id job, Id execution) {
    const Id replica = replica_in(datum, memory, job);
    if (!replicas_[replica].arrived && execution != none) {
        wait_on(replica, {execution, none, none});
    }
    return !replicas_[replica].arrived;
}

void Traffic::arrive(Id datum, Id replica) {
    Replica &place = replicas_[replica];
    place.arrived = true;
    bytes_held_[place.memory] += data_[datum].counted ? data_[datum].bytes : 0;
    double &peak = timeline_.run.peak_bytes[place.memory];
    peak = std::max(peak, bytes_held_[place.memory]);
    for (Id next = place.first_waiter; next != none; next = waiters_[next].next) {
        if (const Waiter waiter = waiters_[next]; waiter.copy != none) {
            enqueue(waiter.copy);
        } else {
            served.push_back(waiter.execution);
        }
    }
}

void Traffic::used(Id datum) {
    DatumState &state = data_[datum];
    if (--state.readers != 0 || workload_.data[datum].result) {
        return;
    }
    for (Id replica = state.first; replica != none; replica = replicas_[replica].next) {
        bytes_held_[replicas_[replica].memory] -= replicas_[replica].arrived ? state.bytes : 0;
    }
}

Seconds Traffic::backlog(std::size_t from, std::size_t to) const {
    const auto queue = queues_.find(static_cast<Id>(platform_.last_link(from, to)));
    return queue != queues_.end() ? std::max(queue->second.backlog, Seconds{}) : Seconds{};
}

Seconds Traffic::time_of(const Copy &copy) const {
    const DatumState &state = data_[copy.datum];
    return Seconds(state.bytes / platform_.links[copy.link].bytes_per_s(state.pageable));
}

void Traffic::enqueue(Id copy) {
    const Id link = copies_[copy].link;
    if (!platform_.links[link].queued) {
        start(copy);
        return;
    }
    LinkQueue &queue = queues_[link];
    queue.pending.push_back(copy);
    queue.backlog += time_of(copies_[copy]);
    start_queued(link);
}

void Traffic::start_queued(Id link) {
    LinkQueue &queue = queues_[link];
    if (queue.busy || queue.stalled || queue.pending.empty()) {
        return;
    }
    const std::array ends{platform_.links[link].from, platform_.links[link].to};
    for (const std::size_t memory : ends) {
        if (engines_[memory] == 0) {
            queue.stalled = true;
            stalled_[memory].push_back(link);
            return;
        }
    }
    for (const std::size_t memory : ends) {
        --engines_[memory];
    }
    queue.busy = true;
    start(queue.pending.front());
    queue.pending.pop_front();
}

void Traffic::start(Id copy) {
    Copy &moved = copies_[copy];
    const model::Link &link = platform_.links[moved.link];
    const bool staged = link.bytes_per_s(data_[moved.datum].pageable) < link.path.bytes_per_s;
    const Limit own{Limit::link_bandwidth, moved.link};
    moved.span =
        timeline_.begin({.lead = link.path.latency,
                         .alone = time_of(moved),
                         .size = data_[moved.datum].bytes,
                         .job = moved.job,
                         .where = moved.link,
                         .own = staged ? own : limit_of(link.path, own, Limit::link_latency),
                         .copy = true});
    if (link.path.fabrics.empty()) {
        timeline_.set(timeline_.now + link.path.latency + time_of(moved), Timeline::Timer::copied,
                      copy);
    } else {
        timeline_.set(timeline_.now + link.path.latency, Timeline::Timer::set_up, copy);
    }
}

void Traffic::set_up(Id copy) {
    const Copy &moved = copies_[copy];
    timeline_.flows.add(timeline_.now, moved.span, copy, platform_.links[moved.link].path,
                        data_[moved.datum].bytes, time_of(moved));
}

void Traffic::copied(Id copy) {
    const Copy moved = copies_[copy];
    const model::Link &link = platform_.links[moved.link];
    const double bytes = data_[moved.datum].bytes;
    Run &run = timeline_.run;
    timeline_.end(moved.span);
    for (const std::size_t fabric : link.path.fabrics) {
        run.fabric_bytes[fabric] += bytes;
    }
    const Id energy_device =
        energy_devices_[link.to] != none ? energy_devices_[link.to] : energy_devices_[link.from];
    (energy_device != none ? run.device_joules[energy_device] : run.joules) +=
        Joules{bytes * link.path.joules_per_byte};
    if (link.queued) {
        queues_[moved.link].busy = false;
        queues_[moved.link].backlog -= time_of(moved);
        ++engines_[link.from];
        ++engines_[link.to];
        // Links that have waited for an engine go first, so that they take turns.
        for (const std::size_t memory : {link.from, link.to}) {
            for (const Id other : std::exchange(stalled_[memory], {})) {
                queues_[other].stalled = false;
                start_queued(other);
            }
        }
        start_queued(moved.link);
    }
    arrive(moved.datum, moved.replica);
}

} // namespace het::sim
