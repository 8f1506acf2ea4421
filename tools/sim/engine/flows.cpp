// SPDX-License-Identifier: MIT
#include "engine/flows.hpp"

namespace het::sim {

Flows::Flows(const Platform &platform) : platform_(platform), shares_(platform.fabrics.size()) {}

bool Flows::crowded(std::size_t fabric) const {
    constexpr double for_rounding = 1 + 1e-9;
    return shares_[fabric].demand > platform_.fabrics[fabric].bytes_per_s * for_rounding;
}

/// A flow that comes or goes changes no speed, unless one of its fabrics is crowded with it.
void Flows::count(const Flow &flow, int sign) {
    for (const std::size_t fabric : flow.path->fabrics) {
        Share &share = shares_[fabric];
        unsettled_ = unsettled_ || crowded(fabric);
        share.users += sign;
        share.demand = share.users != 0 ? share.demand + (sign * flow.want) : 0;
        unsettled_ = unsettled_ || crowded(fabric);
    }
}

void Flows::add(Seconds now, Id span, Id owner, const model::Path &path, double bytes,
                Seconds time) {
    const double want = time > Seconds{} ? std::min(bytes / time.count(), path.bytes_per_s) : 0;
    static const model::Path no_fabrics; // settle() passes over flows that cross none
    count(
        flows_.emplace_back(Flow{span, owner, want > 0 ? &path : &no_fabrics, want, 1, now + time}),
        1);
}

void Flows::stretch(Seconds now, Id span, double factor) {
    Flow &flow = *std::ranges::find(flows_, span, &Flow::span);
    count(flow, -1);
    flow.want = std::min(flow.want / factor, flow.path->bytes_per_s);
    flow.due = now + ((flow.due - now) * factor);
    count(flow, 1);
}

void Flows::give(Flow &flow, double bytes_per_s, Seconds now) {
    const double speed = bytes_per_s < flow.want ? bytes_per_s / flow.want : 1;
    if (speed != flow.speed) {
        flow.due = now + ((flow.due - now) * (flow.speed / speed));
        flow.speed = speed;
    }
    for (const std::size_t fabric : flow.path->fabrics) {
        shares_[fabric].left -= bytes_per_s;
        --shares_[fabric].open;
    }
}

void Flows::settle(Seconds now) {
    open_.clear();
    for (Flow &flow : flows_) {
        for (const std::size_t fabric : flow.path->fabrics) {
            shares_[fabric].left = platform_.fabrics[fabric].bytes_per_s;
            shares_[fabric].open = shares_[fabric].users;
        }
        if (!flow.path->fabrics.empty()) {
            open_.push_back(&flow);
        }
    }
    while (!open_.empty()) {
        double level = model::unlimited;
        std::size_t tightest = 0;
        for (const Flow *flow : open_) {
            for (const std::size_t fabric : flow->path->fabrics) {
                const Share &share = shares_[fabric];
                if (share.left < level * share.open && crowded(fabric)) {
                    level = share.left / share.open;
                    tightest = fabric;
                }
            }
        }
        // Those that want less than an even share get it all, which leaves more for the rest.
        const bool any_modest =
            std::ranges::any_of(open_, [&](const Flow *flow) { return flow->want <= level; });
        std::erase_if(open_, [&](Flow *flow) {
            if (any_modest ? flow->want > level
                           : std::ranges::count(flow->path->fabrics, tightest) == 0) {
                return false;
            }
            give(*flow, std::min(flow->want, level), now);
            flow->slowed_by = any_modest ? flow->slowed_by : static_cast<Id>(tightest);
            return true;
        });
    }
}

Seconds Flows::next(Seconds now) {
    if (std::exchange(unsettled_, false)) {
        settle(now);
    }
    // min_element() would load the least so far anew at each step.
    double least = model::unlimited;
    std::size_t soonest = 0;
    for (std::size_t index = 0; index < flows_.size(); ++index) {
        const double due = flows_[index].due.count();
        soonest = due < least ? index : soonest;
        least = std::min(least, due);
    }
    soonest_ = soonest;
    return Seconds(least);
}

Flows::Flow Flows::take() {
    const Flow flow = std::exchange(flows_[soonest_], flows_.back());
    flows_.pop_back();
    count(flow, -1);
    return flow;
}

} // namespace het::sim
