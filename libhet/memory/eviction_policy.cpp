// SPDX-License-Identifier: MIT
#include "memory/eviction_policy.hpp"

#include "device/topology.hpp"

#include <tuple>

namespace het::core {
namespace {

/// How many jobs are looked at for one block at a time.
constexpr std::size_t sight = 4096;

bool may_use(Job &job, const Block &block) {
    if (job.placed) {
        return false;
    }
    const DeviceBackend *const backend = bound_backend(job.templ->pattern);
    if (backend != nullptr && &backend->arena != &block.mirror().arena) {
        return false;
    }
    bool uses = false;
    job.templ->each_rect(job, [&](const Buffer &buffer, const Rect &rect, Use) {
        uses = uses || (&buffer == &block.buffer && overlap(rect, block.rect));
    });
    return uses;
}

} // namespace

void EvictionPolicy::expect(Job &job) {
    if (job.templ->slots.empty()) {
        return;
    }
    while (!jobs_.empty() && jobs_.front()->placed) {
        jobs_.pop_front();
    }
    if (jobs_.size() >= prune_at_) {
        std::erase_if(jobs_, [](const JobRef &each) { return each->placed; });
        prune_at_ = (2 * jobs_.size()) + least_kept;
    }
    jobs_.emplace_back(job);
}

const Job *EvictionPolicy::next_user(Block &block) {
    auto next = std::ranges::lower_bound(jobs_, block.next_use, {},
                                         [](const JobRef &job) { return job->serial; });
    for (std::size_t seen = 0; next != jobs_.end() && seen < sight; ++next) {
        Job &job = **next;
        if (may_use(job, block)) {
            block.next_use = job.serial;
            return &job;
        }
        block.next_use = job.serial + 1;
        seen += job.placed ? 0 : 1;
    }
    return nullptr;
}

Block *EvictionPolicy::victim(std::span<Block *const> blocks, std::uint64_t tick) {
    while (!jobs_.empty() && jobs_.front()->placed) {
        jobs_.pop_front();
    }
    // The least is needed last: jobs are placed by their paths, and then in order.
    using Rank = std::tuple<bool, float, std::uint64_t, std::uint64_t, Block *>;
    std::vector<Rank> ranks;
    for (Block *block : blocks) {
        if (block->last_use != tick) {
            const Job *const job = next_user(*block);
            ranks.emplace_back(job != nullptr, job != nullptr ? job->path : 0,
                               job != nullptr ? ~job->serial : 0, block->last_use, block);
        }
    }
    // Waiting for a block's commands would stall the device, so one that is idle is taken if it is
    // nearly as good.
    const auto good = ranks.begin() + static_cast<std::ptrdiff_t>((ranks.size() + 1) / 2);
    std::ranges::partial_sort(ranks, good);
    const auto idle = std::find_if(
        ranks.begin(), good, [&](const Rank &rank) { return std::get<Block *>(rank)->users == 0; });
    return std::get<Block *>(idle != good ? *idle : ranks.front());
}

} // namespace het::core
