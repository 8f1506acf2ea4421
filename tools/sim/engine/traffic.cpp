// SPDX-License-Identifier: MIT
#include "engine/traffic.hpp"

namespace het::sim {

Traffic::Traffic(const Scenario &scenario, Timeline &timeline)
    : platform_(scenario.platform), workload_(scenario.workload), timeline_(timeline),
      stalled_(platform_.memories.size()), held_(stalled_.size()), payer_(stalled_.size(), none) {
    timeline_.run.peak_bytes.resize(held_.size());
    for (const model::Memory &memory : platform_.memories) {
        engines_.push_back(memory.copy_engines);
    }
    for (auto device = platform_.devices.size(); device-- > 0;) {
        payer_[platform_.devices[device].memory] = static_cast<Id>(device);
    }
    payer_[host_memory] = none;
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
    Id presence = data_[datum].first;
    while (presence != none && presences_[presence].memory != memory) {
        presence = presences_[presence].next;
    }
    return presence;
}

Id Traffic::add_presence(Id datum, std::size_t memory) {
    presences_.push_back({static_cast<Id>(memory), data_[datum].first});
    return data_[datum].first = static_cast<Id>(presences_.size() - 1);
}

void Traffic::expect(Id datum, std::size_t memory) {
    data_[datum].origin = static_cast<Id>(memory);
    add_presence(datum, memory);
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
    const auto piece = static_cast<Id>(data_.size());
    data_.push_back({.bytes = data_[datum].bytes * part, .pageable = data_[datum].pageable});
    expect(piece, memory);
    made(piece);
    return piece;
}

void Traffic::wait_on(Id presence, Waiter waiter) {
    const auto index = static_cast<Id>(waiters_.size());
    waiters_.push_back(waiter);
    Presence &place = presences_[presence];
    (place.first_waiter == none ? place.first_waiter : waiters_[place.last_waiter].next) = index;
    place.last_waiter = index;
}

Id Traffic::presence_in(Id datum, std::size_t memory, Id job) {
    if (const Id known = find(datum, memory); known != none) {
        return known;
    }
    const auto link = static_cast<Id>(platform_.last_link(data_[datum].origin, memory));
    const Id source = presence_in(datum, platform_.links[link].from, job);
    const Id presence = add_presence(datum, memory);
    const auto copy = static_cast<Id>(copies_.size());
    copies_.push_back({datum, link, presence, job});
    if (presences_[source].arrived) {
        enqueue(copy);
    } else {
        wait_on(source, {none, copy, none});
    }
    return presence;
}

bool Traffic::want(Id datum, std::size_t memory, Id job, Id ticket) {
    const Id presence = presence_in(datum, memory, job);
    if (!presences_[presence].arrived && ticket != none) {
        wait_on(presence, {ticket, none, none});
    }
    return !presences_[presence].arrived;
}

void Traffic::arrive(Id datum, Id presence) {
    Presence &place = presences_[presence];
    place.arrived = true;
    held_[place.memory] += data_[datum].counted ? data_[datum].bytes : 0;
    double &peak = timeline_.run.peak_bytes[place.memory];
    peak = std::max(peak, held_[place.memory]);
    for (Id next = place.first_waiter; next != none; next = waiters_[next].next) {
        if (const Waiter waiter = waiters_[next]; waiter.copy != none) {
            enqueue(waiter.copy);
        } else {
            served.push_back(waiter.ticket);
        }
    }
}

void Traffic::used(Id datum) {
    Placed &placed = data_[datum];
    if (--placed.readers != 0 || workload_.data[datum].result) {
        return;
    }
    for (Id presence = placed.first; presence != none; presence = presences_[presence].next) {
        held_[presences_[presence].memory] -= presences_[presence].arrived ? placed.bytes : 0;
    }
}

Seconds Traffic::backlog(std::size_t from, std::size_t to) const {
    const auto lane = lanes_.find(static_cast<Id>(platform_.last_link(from, to)));
    return lane != lanes_.end() ? std::max(lane->second.backlog, Seconds{}) : Seconds{};
}

Seconds Traffic::time_of(const Copy &copy) const {
    const Placed &placed = data_[copy.datum];
    return Seconds(placed.bytes / platform_.links[copy.link].bytes_per_s(placed.pageable));
}

void Traffic::enqueue(Id copy) {
    const Id link = copies_[copy].link;
    if (!platform_.links[link].queued) {
        start(copy);
        return;
    }
    Lane &lane = lanes_[link];
    lane.queue.push_back(copy);
    lane.backlog += time_of(copies_[copy]);
    pump(link);
}

void Traffic::pump(Id link) {
    Lane &lane = lanes_[link];
    if (lane.busy || lane.stalled || lane.queue.empty()) {
        return;
    }
    const std::array ends{platform_.links[link].from, platform_.links[link].to};
    for (const std::size_t memory : ends) {
        if (engines_[memory] == 0) {
            lane.stalled = true;
            stalled_[memory].push_back(link);
            return;
        }
    }
    for (const std::size_t memory : ends) {
        --engines_[memory];
    }
    lane.busy = true;
    start(lane.queue.front());
    lane.queue.pop_front();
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
    const Id payer = payer_[link.to] != none ? payer_[link.to] : payer_[link.from];
    (payer != none ? run.device_joules[payer] : run.joules) +=
        Joules{bytes * link.path.joules_per_byte};
    if (link.queued) {
        lanes_[moved.link].busy = false;
        lanes_[moved.link].backlog -= time_of(moved);
        ++engines_[link.from];
        ++engines_[link.to];
        // Links that have waited for an engine go first, so that they take turns.
        for (const std::size_t memory : {link.from, link.to}) {
            for (const Id other : std::exchange(stalled_[memory], {})) {
                lanes_[other].stalled = false;
                pump(other);
            }
        }
        pump(moved.link);
    }
    arrive(moved.datum, moved.presence);
}

} // namespace het::sim
