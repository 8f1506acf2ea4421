// SPDX-License-Identifier: MIT
#include "graph/upward_ranks.hpp"

#include <algorithm>
#include <span>

namespace het::core {

void UpwardRanks::add(Job &job) {
    for (auto *list : {&unranked_, &ranked_}) {
        while (!list->empty() && list->front()->state != JobState::ready) {
            list->pop_front();
        }
    }
    unranked_.emplace_back(job);
}

void UpwardRanks::step(const SetRank &set_rank) {
    Frame &frame = stack_.back();
    Job &job = *frame.job;
    const std::span edges(job.successors);
    if (frame.next_edge >= edges.size()) {
        if (!job.finished()) {
            set_rank(job, frame.longest);
        }
        job.epoch = epoch_;
        ++visited_;
        stack_.pop_back();
    } else if (Job &next = edges[frame.next_edge].job(); next.epoch == epoch_) {
        frame.longest = std::max(frame.longest, next.rank);
        ++frame.next_edge;
    } else {
        stack_.push_back({JobRef(next)});
    }
}

void UpwardRanks::update(std::uint64_t submitted, std::size_t steps, const SetRank &set_rank) {
    if (caught_up_ && submitted > epoch_began_ + (visited_ / 4)) {
        ++epoch_;
        epoch_began_ = submitted;
        visited_ = 0;
        std::ranges::move(unranked_, std::back_inserter(ranked_));
        unranked_ = std::exchange(ranked_, {});
    }
    for (; steps > 0 && !(stack_.empty() && unranked_.empty()); --steps) {
        if (!stack_.empty()) {
            step(set_rank);
            continue;
        }
        if (const JobRef &job = unranked_.front(); job->state == JobState::ready) {
            if (job->epoch != epoch_) {
                stack_.push_back({job});
            }
            ranked_.push_back(job);
        }
        unranked_.pop_front();
    }
    caught_up_ = stack_.empty() && unranked_.empty();
}

} // namespace het::core
