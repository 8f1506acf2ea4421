// SPDX-License-Identifier: MIT
#include "runtime/op.hpp"

#include "runtime/sequence.hpp"
#include "runtime/topology.hpp"

namespace het::core {

Outcome Outcome::followed_by(const Outcome &next) const {
    if (!elapsed || !next.elapsed) {
        return {.error = error ? error : next.error};
    }
    return {.elapsed = *elapsed + *next.elapsed,
            .occupancy = std::max(occupancy, next.occupancy),
            .stalled = stalled || next.stalled,
            .stamp = {stamp.begin, next.stamp.end}};
}

std::size_t Op::link() const {
    const auto direction = kind == upload ? policy::Direction::upload : policy::Direction::download;
    return from_peer() ? policy::peer_link : policy::link_kind(direction, storage->pinned());
}

bool Op::quick() const {
    constexpr std::uint64_t small_copy = 256U << 10U;
    const bool allocated = std::ranges::all_of(
        blocks, [](const Block *each) { return each == nullptr || each->allocated(); });
    return allocated && (kind == launch || (!from_peer() && (blocks.front()->mirror().pinned() ||
                                                             bytes() <= small_copy)));
}

bool Op::needs_own_thread() const {
    if (kind != launch) {
        return false;
    }
    const auto &sequence = job->request->sequence;
    return sequence ? sequence->needs_own_thread() : program->needs_own_thread();
}

bool Op::out_of_memory() const {
    return done ? ran_out_of_memory : std::ranges::any_of(blocks, [](const Block *each) {
        return each != nullptr && each->out_of_memory();
    });
}

Launch Op::bind() {
    bindings.reserve(args.size());
    for (const Arg &arg : args) {
        Binding binding = arg.binding();
        if (arg.buffer) {
            binding.memory =
                blocks.empty() ? &arg.buffer->storage.host() : &blocks[bindings.size()]->memory();
        }
        bindings.push_back(binding);
    }
    return {job->request->kernel.get(), slice, bindings, checks};
}

std::shared_ptr<Fence> Op::issue(DiscreteDevice &device) {
    if (kind == launch) {
        bound = bind();
        if (Request &request = *job->request; request.sequence) {
            return request.sequence->issue(device, *this, request.capture);
        }
        try {
            return quiet ? device.launch_quietly(*program, bound, after)
                         : device.launch(*program, bound, after);
        } catch (const NoRoomToLaunch &) {
            found_no_room = true;
            throw;
        }
    }
    copy.device = &blocks.front()->memory();
    if (from_peer()) {
        copy.host = &blocks.back()->memory();
        return device.copy_from(*blocks.back()->mirror().arena.device, copy, after);
    }
    if (tiers::HostPages *const pages = storage->pages()) {
        kind == upload ? pages->note_upload() : pages->before_download(evicts);
    }
    copy.host = &storage->host();
    copy.pinned = blocks.front()->mirror().pinned();
    return kind == upload ? device.upload(copy, after) : device.download(copy, after);
}

} // namespace het::core
