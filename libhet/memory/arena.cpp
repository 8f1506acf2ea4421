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

std::vector<std::shared_ptr<CommandStatus>> Arena::obstacles() {
    std::erase_if(leaving, [](const Leaving &each) { return each.gone->done; });
    std::vector<std::shared_ptr<CommandStatus>> result;
    std::uint64_t held = planned;
    for (const Leaving &each : std::views::reverse(leaving)) {
        if (held += each.bytes; held > capacity) {
            result.push_back(each.gone);
        }
    }
    return result;
}

void Arena::shrink_to(std::uint64_t bytes) {
    capacity = std::min(capacity, bytes);
    regrow_at_ = Clock::now() + std::chrono::seconds(1);
}

bool Arena::regrow(bool now) {
    if (capacity == limit || (!now && Clock::now() < regrow_at_)) {
        return false;
    }
    capacity = limit;
    return true;
}

void Arena::discard(std::unique_ptr<Memory> memory, std::uint64_t owner) {
    if (memory) {
        const std::scoped_lock spares(spares_mutex_);
        spares_.push_back({std::move(memory), owner});
    }
}

void Arena::free_spares() {
    std::unique_lock spares(spares_mutex_);
    auto unwanted = std::exchange(spares_, {});
    spares.unlock();
    if (unwanted.empty()) {
        return;
    }
    for (const Spare &spare : unwanted) {
        allocated_ -= spare.memory->shape().bytes();
    }
    unwanted.clear();
    on_free();
}

std::unique_ptr<Memory> Arena::allocate(const Shape &shape, std::uint64_t owner, bool zeros,
                                        const Mirror *in_place) {
    const std::scoped_lock busy(device_mutex_);
    if (!zeros) {
        const std::scoped_lock spares(spares_mutex_);
        const auto like = std::ranges::find_if(spares_, [&](const Spare &spare) {
            return spare.owner == owner && spare.memory->shape() == shape;
        });
        if (like != spares_.end()) {
            auto memory = std::move(like->memory);
            spares_.erase(like);
            return memory;
        }
    }
    free_spares();
    const std::uint64_t bytes = shape.bytes();
    try {
        auto memory = in_place != nullptr && in_place->held_pin()
                          ? device->use_in_place(in_place->host, in_place->held_pin())
                          : nullptr;
        if (!memory) {
            memory = device->allocate(shape);
        }
        allocated_ += bytes;
        return memory;
    } catch (...) {
        if (current_error().code() == ENOMEM) {
            // Whatever the device says, the next try must ask for less.
            const std::uint64_t free = device->free_bytes();
            found_room_ = allocated_ + (free < bytes ? free : bytes / 4 * 3);
        }
        throw;
    }
}

void Arena::sweep() {
    const std::scoped_lock busy(device_mutex_);
    free_spares();
}

} // namespace het::core
