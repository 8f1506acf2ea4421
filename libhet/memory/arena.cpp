// SPDX-License-Identifier: MIT
#include "memory/arena.hpp"

#include "memory/storage.hpp"

#include <ranges>
#include <utility>

namespace het::core {

void Arena::enter(Block &block) {
    block.index = blocks.size();
    blocks.push_back(&block);
    planned += block.bytes();
}

void Arena::leave(Block &block) {
    (blocks[block.index] = blocks.back())->index = block.index;
    blocks.pop_back();
    planned -= block.bytes();
}

std::vector<std::shared_ptr<Arrival>> Arena::obstacles() {
    std::erase_if(leaving, [](const Leaving &each) { return each.gone->done; });
    std::vector<std::shared_ptr<Arrival>> result;
    std::uint64_t held = planned;
    for (const Leaving &each : std::views::reverse(leaving)) {
        if (held += each.bytes; held > capacity) {
            result.push_back(each.gone);
        }
    }
    return result;
}

void Arena::discard(std::unique_ptr<Memory> memory) {
    if (memory) {
        const std::scoped_lock spares(spares_mutex_);
        spares_.push_back(std::move(memory));
    }
}

std::unique_ptr<Memory> Arena::allocate(const Shape &shape, bool zeros) {
    const std::scoped_lock busy(device_mutex_);
    std::unique_lock spares(spares_mutex_);
    if (const auto like = std::ranges::find(spares_, shape, &Memory::shape);
        like != spares_.end() && !zeros) {
        auto memory = std::move(*like);
        spares_.erase(like);
        return memory;
    }
    auto unwanted = std::exchange(spares_, {});
    spares.unlock();
    unwanted.clear();
    return device->allocate(shape);
}

void Arena::sweep() {
    const std::scoped_lock busy(device_mutex_);
    std::unique_lock spares(spares_mutex_);
    const auto unwanted = std::exchange(spares_, {});
    spares.unlock();
}

} // namespace het::core
