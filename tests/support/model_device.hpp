// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

#include <atomic>

namespace het::test {

/// A discrete device that computes real results on the CPU, and reports the times of this model.
///
/// A command runs only when something waits for it, or for one that it was ordered before. So an
/// order that the runtime forgets to ask for shows as a wrong result.
struct Model {
    std::string name = "model0";
    std::uint64_t memory_bytes = std::uint64_t{1} << 30U;
    core::Seconds start{1e-6};
    het_device_kind kind = HET_DEVICE_ACCELERATOR;
    unsigned units = 1;
    bool polled = false;
    /// With a time, it is quick to issue to, like a device of het.ko.
    std::optional<core::Seconds> null_command;
    bool has_peers = false; ///< it copies directly from other modelled devices
    bool fuses = false;     ///< it takes quiet launches, and runs of launches as one
    bool takes_source = false;
    bool refuses_asynchronously = false;
    bool tells_free_memory = false;
    std::uint64_t largest_allocation = UINT64_MAX;
    std::size_t alignment = 1;    ///< unless it takes source
    std::uint64_t best_group = 0; ///< with which it is twice as fast
    std::atomic<double> seconds_per_item{1e-9};
    std::atomic<double> link_bytes_per_s{1e10};

    std::atomic<bool> stalled{false}; ///< nothing finishes
    std::atomic<bool> lost{false};
    std::atomic<bool> fails_to_open{false};
    std::atomic<std::uint64_t> taken_by_others{0};  ///< bytes of its memory
    std::atomic<bool> has_no_room_to_launch{false}; ///< as always for kernels named "refused_..."
    /// Each launch that has more work-items runs, and then fails as if it had more to do.
    std::atomic<std::uint64_t> most_items_to_finish{UINT64_MAX};
    std::atomic<int> second_step_errno{ENOMEM};
    std::atomic<bool> fails_to_compile{false}; ///< with EIO
    std::atomic<int> uploads_to_fail{0};
    std::atomic<int> launches_to_live{-1}; ///< then it is lost

    std::atomic<bool> opened{false};
    std::atomic<std::uint64_t> issued{0}, launches{0}, uploaded{0}, downloaded{0}, from_peers{0};
    std::atomic<std::uint64_t> held{0};  ///< bytes; past memory_bytes, allocating fails
    std::atomic<std::uint64_t> quiet{0}; ///< launches with no fence
    std::atomic<std::uint64_t> fused{0}; ///< launches of fused runs
    std::atomic<std::uint64_t> captures{0};
    std::atomic<std::uint64_t> refused{0}, trims{0}; ///< for want of memory, and calls of trim()
};

std::unique_ptr<core::Device> make_model_device(std::shared_ptr<Model> model, std::uint8_t id);

} // namespace het::test
