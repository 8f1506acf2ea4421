// SPDX-License-Identifier: MIT
#include "exec/command.hpp"

#include "device/headroom.hpp"
#include "exec/fused_launch.hpp"

namespace het::core {
namespace {

std::shared_ptr<Fence> issue_launch(Command &command, DiscreteDevice &device) {
    if (command.needs_headroom && nearly_full(device)) {
        throw LaunchRefused({ENOMEM, "too little of the device's memory is free to load code"});
    }
    try {
        if (JobDetail &detail = *command.job->detail; detail.fused) {
            return static_cast<FusedLaunch &>(*detail.fused).issue(device, command, detail.capture);
        }
        return command.quiet ? device.launch_quietly(*command.program, command.bound, command.after)
                             : device.launch(*command.program, command.bound, command.after);
    } catch (const LaunchRefused &) {
        throw;
    } catch (const Error &error) {
        throw_if_full(device, error);
        throw;
    }
}

} // namespace

Outcome Outcome::of_exception() {
    try {
        throw;
    } catch (const LaunchRefused &refusal) {
        return {.error = to_failure(refusal), .refused = true};
    } catch (...) {
        return {.error = to_failure(current_error())};
    }
}

Outcome Outcome::followed_by(const Outcome &next) const {
    if (!elapsed || !next.elapsed) {
        return {.error = error ? error : next.error};
    }
    return {.elapsed = *elapsed + *next.elapsed,
            .occupancy = std::max(occupancy, next.occupancy),
            .stalled = stalled || next.stalled,
            .stamp = {stamp.begin, next.stamp.end}};
}

std::size_t Command::link() const {
    const auto direction = kind == upload ? policy::Direction::upload : policy::Direction::download;
    return from_peer() ? policy::peer_link
                       : policy::link_kind(direction, storage->pinned_for(backend->info()));
}

bool Command::has_all_blocks() const {
    return std::ranges::all_of(
        blocks, [](const Block *each) { return each == nullptr || each->allocated(); });
}

bool Command::quick() const {
    constexpr std::uint64_t small_copy = 256U << 10U;
    return has_all_blocks() &&
           (kind == launch ||
            (!from_peer() && (blocks.front()->mirror().held_pin() || bytes() <= small_copy)));
}

bool Command::needs_own_thread() const {
    if (kind != launch) {
        return false;
    }
    const auto *const fused = static_cast<const FusedLaunch *>(job->detail->fused.get());
    return fused != nullptr ? fused->needs_own_thread() : program->needs_own_thread();
}

bool Command::lacks_block() const {
    return std::ranges::any_of(
        blocks, [](const Block *each) { return each != nullptr && each->out_of_memory(); });
}

Launch Command::bind() {
    bindings.reserve(args.size());
    for (const Arg &arg : args) {
        Binding binding = arg.binding(slice);
        if (arg.buffer) {
            binding.memory =
                blocks.empty() ? &stored(arg).storage.host() : &blocks[bindings.size()]->memory();
        }
        bindings.push_back(binding);
    }
    return {job->detail->kernel.get(), slice, bindings, checks};
}

std::shared_ptr<Fence> Command::issue(DiscreteDevice &device) {
    if (kind == launch) {
        bound = bind();
        return issue_launch(*this, device);
    }
    copy.device = &blocks.front()->memory();
    if (from_peer()) {
        copy.host = &blocks.back()->memory();
        return device.copy_from(*blocks.back()->mirror().arena.device, copy, after);
    }
    if (tiers::HostPages *const pages = storage->pages()) {
        kind == upload ? pages->note_upload()
                       : pages->before_download(purpose == Purpose::eviction);
    }
    copy.host = &storage->host();
    copy.pin = blocks.front()->mirror().held_pin().get();
    return kind == upload ? device.upload(copy, after) : device.download(copy, after);
}

} // namespace het::core
