// SPDX-License-Identifier: MIT
#pragma once

#include "memory/tiers/nodes.hpp"

#include <atomic>
#include <memory>
#include <mutex>

namespace het::core::tiers {

/// The host's copy of one of het's own buffers, and what has happened to it. Any thread may call
/// it.
class HostPages {
public:
    /// `mapping` owns `range`, which shares no page with anything else. `origin` is the node of the
    /// thread that made it.
    HostPages(Nodes &nodes, std::shared_ptr<void> mapping, std::span<std::byte> range, Node origin)
        : nodes_(nodes), mapping_(std::move(mapping)), range_(range), home_(origin) {}

    // These only note it, so they may be called under the context's lock.
    void note_cpu_use() { note(cpu_used, evicted); }
    void note_upload() { note(uploaded); }
    void note_eviction() { note(evicted); }
    /// A job on the CPU keeps it in use from the one call to the other, however long that is.
    void begin_cpu_job() {
        jobs_.fetch_add(1, std::memory_order_relaxed);
        note_cpu_use();
    }
    void end_cpu_job() { jobs_.fetch_sub(1, std::memory_order_relaxed); }

    // These choose the node of pages that haven't been touched yet, which may take a system call.
    /// The first device whose node is known decides.
    void used_by_device(Node node);
    void before_download(bool evicts);

    // The rest is for the balancer.
    enum News : std::uint8_t { cpu_used = 1, uploaded = 2, evicted = 4 };
    /// All since the last call.
    [[nodiscard]] unsigned take_unsaved();
    [[nodiscard]] bool cpu_wants() const {
        return (news_.load(std::memory_order_relaxed) & cpu_used) != 0;
    }
    /// Whether the CPU has used it so lately that evictions should stay in fast memory.
    void set_warm(bool warm) { warm_.store(warm, std::memory_order_relaxed); }
    /// Has untouched pages come from the slower tier, or no longer. Returns whether they did.
    bool prefer_slow(bool slow);

    [[nodiscard]] std::span<std::byte> range() const { return range_; }
    /// Its device's node, or else its maker's.
    [[nodiscard]] Node home() const { return home_.load(std::memory_order_relaxed); }

private:
    void note(unsigned news, unsigned outdated = 0) {
        // Writing only what is new keeps the line shared between the cores that run its jobs.
        unsigned seen = news_.load(std::memory_order_relaxed);
        while ((seen & (news | outdated)) != news &&
               !news_.compare_exchange_weak(seen, (seen | news) & ~outdated,
                                            std::memory_order_relaxed)) {
        }
    }
    void apply_preference();

    Nodes &nodes_;
    std::shared_ptr<void> mapping_;
    std::span<std::byte> range_;
    std::atomic<unsigned> news_{0};
    std::atomic<unsigned> jobs_{0};
    std::atomic<bool> warm_{false};
    std::atomic<Node> home_;

    std::mutex mutex_; ///< protects the next two, and orders the calls that apply them
    bool near_device_ = false;
    bool slow_ = false;
};

} // namespace het::core::tiers
