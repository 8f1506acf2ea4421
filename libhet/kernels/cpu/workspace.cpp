// SPDX-License-Identifier: MIT
#include "kernels/cpu/workspace.hpp"

#include "base/error.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <array>
#include <atomic>

namespace het::core::cpu {
namespace {

struct alignas(64) Slot {
    std::atomic<void *> spare;
};
constinit std::array<Slot, 256> slots{};

/// A core looks first at its own slot, whose workspace is in its cache.
std::atomic<void *> &slot_at(std::size_t step) {
    return slots.at((static_cast<unsigned>(sched_getcpu()) + step) % slots.size()).spare;
}

} // namespace

void *take_workspace() {
    for (std::size_t step = 0; step < slots.size(); ++step) {
        auto &slot = slot_at(step);
        if (void *const spare = slot.load(std::memory_order_relaxed) != nullptr
                                    ? slot.exchange(nullptr)
                                    : nullptr) {
            return spare;
        }
    }
    void *const pages = mmap(nullptr, workspace_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        throw Error(ENOMEM,
                    "dense algebra needs {} MiB of address space on each core that it uses, which "
                    "the process lacks",
                    workspace_bytes >> 20U);
    }
    return pages;
}

void give_workspace(void *workspace) {
    for (std::size_t step = 0; step < slots.size(); ++step) {
        if (void *empty = nullptr; slot_at(step).compare_exchange_strong(empty, workspace)) {
            return;
        }
    }
    munmap(workspace, workspace_bytes);
}

Workspace::Workspace(std::size_t bytes) : data_(static_cast<std::byte *>(take_workspace())) {
    constexpr std::size_t worth_huge_pages = 4U << 20U;
    if (bytes >= worth_huge_pages) {
        madvise(data_, workspace_bytes, MADV_HUGEPAGE);
    }
}

} // namespace het::core::cpu
