// SPDX-License-Identifier: MIT
#include "exec/residency.hpp"

#include <algorithm>
#include <memory>
#include <span>

namespace het::core {
namespace {

/// Choosing what to evict takes time in proportion to this.
constexpr std::size_t most_parts = 4096;

Block *block_for(const Box &box, Arena &arena) {
    Block *const block = box.buffer->storage.mirror(arena).find(box.rect);
    return block != nullptr && (block->aligned || !box.aligned) ? block : nullptr;
}

/// What the boxes take, in the blocks that hold them or else in new ones.
std::uint64_t bytes_in_place(std::span<const Box> boxes, Arena &arena) {
    std::vector<const Block *> seen;
    std::uint64_t bytes = 0;
    for (const Box &box : boxes) {
        if (const Block *const block = block_for(box, arena); block == nullptr) {
            bytes += box.bytes();
        } else if (std::ranges::count(seen, block) == 0) {
            seen.push_back(block);
            bytes += block->bytes();
        }
    }
    return bytes;
}

/// Makes one box of all of a buffer where there is room for that. Its views can then overlap in any
/// way without being moved.
void widen(std::vector<Box> &boxes, Arena &arena) {
    const std::uint64_t taken = arena.planned + bytes_of(boxes);
    std::uint64_t room = arena.capacity - std::min(arena.capacity, taken);
    for (std::size_t index = 0; index < boxes.size(); ++index) {
        const Box box = boxes[index];
        if (block_for(box, arena) != nullptr) {
            continue;
        }
        const Rect all = box.buffer->shape().whole();
        const Box whole{box.buffer, all, all, true};
        const auto &blocks = box.buffer->storage.mirror(arena).blocks;
        const bool clashes = std::ranges::any_of(
            blocks, [&](const auto &block) { return overlap(block->rect, box.rect); });
        if (whole.bytes() <= (clashes ? room : room / 2) && (clashes || blocks.empty()) &&
            whole.bytes() <= arena.device->info().largest_allocation) {
            room -= whole.bytes();
            for (Box &each : boxes) {
                each = each.buffer == box.buffer ? whole : each;
            }
        }
    }
    for (auto box = boxes.begin(); box != boxes.end(); ++box) {
        const auto same = [&](const Box &other) {
            return other.buffer == box->buffer && other.rect == box->rect;
        };
        boxes.erase(std::remove_if(box + 1, boxes.end(), same), boxes.end());
    }
}

/// Sets what a new block must wait for. With a victim's memory it can't find the device full, so
/// its launch needn't be tentative.
void give_memory(Block &block, std::span<Block *const> victims) {
    const auto victim =
        std::ranges::find_if(victims, [&](Block *each) { return block.reuse_memory_of(*each); });
    if (victim == victims.end()) {
        block.obstacles = block.mirror().arena.obstacles();
        return;
    }
    auto &departure = static_cast<Command &>(*(*victim)->departure);
    CommandGraph::use(departure, &block);
    block.obstacles = {departure.self};
}

} // namespace

void Residency::evict(const Command &launch, Block &block, Clock::time_point now) {
    Job &job = *launch.job;
    Mirror &mirror = block.mirror();
    Arena &arena = mirror.arena;
    const auto departure = commands_.add(job, Command::marker, nullptr, /*held=*/true);
    departure->action = [&block] { block.discard(); };

    // A buffer that is being destroyed waits for the lock, and its contents don't matter.
    if (auto buffer =
            std::static_pointer_cast<StoredBuffer>(block.buffer.weak_from_this().lock())) {
        if (tiers::HostPages *const pages = buffer->storage.pages()) {
            pages->note_eviction();
        }
        const unsigned users = block.users;
        // Another device's copy doesn't count, since its block may yet find that device full.
        for (const auto &[gap, source] :
             buffer->validity.missing(block.rect, host_memory, arena.id)) {
            if (source == arena.id) {
                builder_.copy_block({job, launch.backend, false, Command::Purpose::eviction},
                                    *buffer, gap, &block, nullptr, now);
            }
        }
        if (block.users != users) {
            buffer->spills.emplace_back(block.rect, departure);
            ++arena.spills;
        }
        buffer->validity.dropped(block.rect, arena.id);
        job.detail->kept.push_back(std::move(buffer));
    }

    block.departure = departure.get();
    if (block.users == 0) {
        commands_.examine(*departure);
    }
    arena.leave(block);
    arena.leaving.push_back({departure, block.bytes()});
    const auto entry = std::ranges::find(mirror.blocks, &block, &std::shared_ptr<Block>::get);
    job.detail->kept.push_back(std::move(*entry));
    mirror.blocks.erase(entry);
}

/// Gives each box a block. Together they fit the device.
void Residency::make_room(Command &launch, std::vector<Box> boxes, Clock::time_point now) {
    Arena &arena = launch.backend->arena;
    const auto clear_the_way = [&] {
        for (const Box &box : boxes) {
            const auto &blocks = box.buffer->storage.mirror(arena).blocks;
            for (auto index = block_for(box, arena) == nullptr ? blocks.size() : 0; index-- > 0;) {
                if (overlap(blocks[index]->rect, box.rect)) {
                    evict(launch, *blocks[index], now);
                }
            }
        }
    };
    widen(boxes, arena);
    clear_the_way();
    for (const Box &box : boxes) {
        if (Block *const block = block_for(box, arena);
            block != nullptr && block->bytes() > box.bytes() &&
            bytes_in_place(boxes, arena) > arena.capacity) {
            evict(launch, *block, now);
        }
    }

    std::erase_if(boxes, [&](const Box &box) {
        Block *const block = block_for(box, arena);
        return block != nullptr && (block->last_use = tick_) != 0;
    });
    std::vector<Block *> victims;
    while (arena.planned + bytes_of(boxes) > arena.capacity) {
        evict(launch, *victims.emplace_back(policy_.victim(arena.blocks, tick_)), now);
    }
    std::vector<Block *> made;
    for (const Box &box : boxes) {
        Mirror &mirror = box.buffer->storage.mirror(arena);
        if (mirror.blocks.size() >= most_parts) {
            std::vector<Block *> parts(mirror.blocks.size());
            std::ranges::transform(mirror.blocks, parts.begin(), &std::shared_ptr<Block>::get);
            evict(launch, *policy_.victim(parts, tick_), now);
        }
        Block &block = *mirror.blocks.emplace_back(
            std::make_shared<Block>(*box.buffer, mirror, box.rect, box.stored,
                                    box.buffer->validity.any_untouched(box.rect)));
        block.aligned = box.aligned || box.rect == mirror.shape.whole();
        block.last_use = tick_;
        arena.enter(block);
        made.push_back(&block);
    }
    // Only now is it known how much of what is leaving will stay in use.
    for (Block *block : made) {
        give_memory(*block, victims);
    }
}

bool Residency::reserve(Command &launch, Clock::time_point now) {
    const JobDetail &detail = *launch.job->detail;
    const Kernel &kernel = *detail.kernel;
    const DeviceInfo &device = launch.backend->info();
    Arena &arena = launch.backend->arena;
    ++tick_;
    const auto block_of = [&](const Arg &arg) -> Block * {
        if (!arg.buffer) {
            return nullptr;
        }
        const Mirror &mirror = stored(arg).storage.mirror(arena);
        Block *const whole = mirror.whole();
        return whole != nullptr ? whole : mirror.find(box_of(kernel, arg, launch.slice, device));
    };
    if (!std::ranges::all_of(launch.args, [&](const Arg &arg) {
            return !arg.buffer || stored(arg).storage.mirror(arena).whole() != nullptr;
        })) {
        // Slices share the blocks of their job, if that fits.
        auto boxes = boxes_of(kernel, launch.args, detail.slice, device);
        if (lack_of_room(boxes, arena)) {
            boxes = boxes_of(kernel, launch.args, launch.slice, device);
        }
        if (const auto error = lack_of_room(boxes, arena)) {
            launch.outcome.error = to_failure(*error);
            return false;
        }
        make_room(launch, std::move(boxes), now);
    }
    launch.blocks.reserve(launch.args.size());
    for (const Arg &arg : launch.args) {
        Block *const block = block_of(arg);
        CommandGraph::use(launch, block);
        if (block != nullptr) {
            block->last_use = tick_;
        }
    }
    return true;
}

} // namespace het::core
