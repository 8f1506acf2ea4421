// SPDX-License-Identifier: MIT
#include "memory/eviction_policy.hpp"

#include "policy/tuning.hpp"

#include <tuple>

namespace het::core {
namespace {

bool may_use(Job &job, const Block &block) {
    if (job.placed()) {
        return false;
    }
    const auto backend = job.templ->pattern.bound_backend();
    if (backend && *backend != block.mirror().arena.backend) {
        return false;
    }
    bool uses = false;
    job.templ->each_rect(job, [&](const Buffer &buffer, const Rect &rect, Use) {
        uses = uses || (&buffer == &block.buffer && overlap(rect, block.rect));
    });
    return uses;
}

} // namespace

void EvictionPolicy::drop_placed() {
    while (!jobs_.empty() && jobs_.front()->placed()) {
        jobs_.pop_front();
    }
}

void EvictionPolicy::expect(Job &job) {
    if (job.templ->slots.empty()) {
        return;
    }
    drop_placed();
    if (jobs_.size() >= prune_at_) {
        std::erase_if(jobs_, [](const JobRef &each) { return each->placed(); });
        prune_at_ = (2 * jobs_.size()) + least_kept;
    }
    jobs_.emplace_back(job);
}

const Job *EvictionPolicy::next_user(Block &block) {
    auto next = std::ranges::lower_bound(jobs_, block.next_use, {},
                                         [](const JobRef &job) { return job->serial; });
    for (std::size_t seen = 0; next != jobs_.end() && seen < tuning::eviction_lookahead; ++next) {
        Job &job = **next;
        if (may_use(job, block)) {
            block.next_use = job.serial;
            return &job;
        }
        block.next_use = job.serial + 1;
        seen += job.placed() ? 0 : 1;
    }
    return nullptr;
}

Block *EvictionPolicy::victim(std::span<Block *const> blocks, std::uint64_t tick) {
    drop_placed();
    // The least is evicted first. Jobs are placed by falling rank, and then in the order of
    // submission.
    using Key = std::tuple<bool, float, std::uint64_t, std::uint64_t, Block *>;
    std::vector<Key> keys;
    for (Block *block : blocks) {
        if (block->last_use != tick) {
            const Job *const job = next_user(*block);
            keys.emplace_back(job != nullptr, job != nullptr ? job->rank : 0,
                              job != nullptr ? ~job->serial : 0, block->last_use, block);
        }
    }
    // Waiting for a block's commands would stall the device, so one that is idle is taken if it is
    // nearly as good.
    const auto good = keys.begin() + static_cast<std::ptrdiff_t>((keys.size() + 1) / 2);
    std::ranges::partial_sort(keys, good);
    const auto idle = std::find_if(
        keys.begin(), good, [&](const Key &key) { return std::get<Block *>(key)->users == 0; });
    return std::get<Block *>(idle != good ? *idle : keys.front());
}

} // namespace het::core
