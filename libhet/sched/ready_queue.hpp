// SPDX-License-Identifier: MIT
#pragma once

#include "sched/machine_view.hpp"

#include <map>

namespace het::core::sched {

/// Ready jobs that wait for room on a processor, the most urgent first.
class ReadyQueue {
public:
    struct Entry {
        JobId job;
        Seconds time;
    };
    using Iterator = std::map<Priority, Entry>::iterator;

    void push(const Priority &priority, Entry entry) {
        entries_.emplace_hint(entries_.end(), priority, entry);
        time_ += entry.time;
    }
    Iterator erase(Iterator place) {
        time_ = entries_.size() > 1 ? time_ - place->second.time : Seconds{};
        return entries_.erase(place);
    }
    /// Does nothing if no job here has that priority.
    void set_rank(const Priority &priority, double rank) {
        if (auto node = entries_.extract(priority)) {
            node.key().rank = rank;
            entries_.insert(std::move(node));
        }
    }

    Iterator begin() { return entries_.begin(); }
    Iterator end() { return entries_.end(); }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] bool empty() const { return entries_.empty(); }
    /// The sum of its entries'.
    [[nodiscard]] Seconds time() const { return time_; }

private:
    std::map<Priority, Entry> entries_;
    Seconds time_{};
};

} // namespace het::core::sched
