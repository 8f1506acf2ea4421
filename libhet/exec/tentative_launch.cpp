// SPDX-License-Identifier: MIT
#include "exec/tentative_launch.hpp"

#include "exec/transfers.hpp"

#include <bit>

namespace het::core {
namespace {

bool is_out_of_memory(const Failure &error) { return error && error->code() == ENOMEM; }

Tentative::Undo undo_for(const Command &launch) {
    const Failure &error = launch.outcome.error;
    // The block that failed to allocate may also be the source of one of the launch's copies.
    if (launch.lacks_block() || launch.outcome.refused ||
        (launch.state == Command::waiting && is_out_of_memory(error))) {
        return Tentative::Undo::never_started;
    }
    return is_out_of_memory(error) && launch.tentative->host_has_all_updated
               ? Tentative::Undo::stopped_halfway
               : Tentative::Undo::none;
}

/// Whether the launch must be taken back if it is refused: its job could run on another device, or
/// this one lacks the old values of an output that it only writes.
bool late_refusal_matters(const Command &launch, bool has_choice) {
    return has_choice || std::ranges::any_of(launch.args, [&](const Arg &arg) {
               return arg.buffer && !reads(arg.use) &&
                      !std::ranges::all_of(touched(arg, launch.slice), [&](const Rect &rect) {
                          return arg.buffer->validity.holds(rect, launch.backend->arena.id);
                      });
           });
}

} // namespace

std::uint64_t AcceptedLaunches::kind_of(const Command &launch) {
    auto hash = reinterpret_cast<std::uintptr_t>(launch.program);
    const auto mix = [&hash](std::uint64_t value) {
        hash = (std::rotl(hash, 23) ^ value) * 0x9e3779b97f4a7c15U;
    };
    mix(static_cast<std::uint64_t>(launch.checks));
    // Libraries choose their kernels by sizes, alignments and which scalars are zero.
    const bool builtin = launch.job->detail->kernel->builtin != Builtin::none;
    if (!builtin && !launch.backend->info().refuses_asynchronously) {
        return hash; // its arguments were validated before it was placed
    }
    for (const Arg &arg : launch.args) {
        if (!arg.buffer) {
            mix(arg.local_bytes + arg.value.size());
            mix(builtin && arg.value.find_first_not_of('\0') == std::string::npos ? 1 : 0);
            continue;
        }
        constexpr std::uint64_t widest_alignment = 128;
        const Shape &shape = arg.buffer->shape();
        mix(shape.element_size);
        mix(static_cast<unsigned>(std::countr_zero(shape.offset_of(arg.view) | widest_alignment)));
        if (builtin) {
            mix(arg.view.rows);
            mix(arg.view.cols);
            mix(shape.cols);
        }
    }
    for (unsigned dim = 0; builtin && dim < launch.slice.dims; ++dim) {
        mix(launch.slice.groups(dim));
    }
    return hash;
}

void Commands::make_tentative(Command &launch, bool has_choice, Clock::time_point now) {
    const std::uint64_t kind = AcceptedLaunches::kind_of(launch);
    const bool known = launch.kernel->accepted.has(kind);
    const DeviceInfo &device = launch.backend->info();
    if (known && launch.has_all_blocks() &&
        !(device.allocates_at_launch && late_refusal_matters(launch, has_choice))) {
        return;
    }
    launch.quiet = launch.quiet && known && !device.refuses_asynchronously;
    launch.tentative = std::make_unique<Tentative>();
    Tentative &tentative = *launch.tentative;
    for (std::size_t index = 0; index < launch.args.size(); ++index) {
        const Arg &arg = launch.args[index];
        for (const Rect &rect : writes(arg.use) ? touched(arg, launch.slice) : Rects()) {
            keep_old_values(launch, {index, rect}, now);
        }
    }
    if (tentative.backup) {
        launch.needs.push_back(tentative.backup);
    }
    if (!known) {
        tentative.new_kind = kind;
        launch.needs_headroom = has_choice && !tentative.host_has_all_updated;
    }
}

void Commands::keep_old_values(Command &launch, const Tentative::Output &output,
                               Clock::time_point now) {
    Tentative &tentative = *launch.tentative;
    const Arg &arg = launch.args[output.arg];
    const Validity &validity = arg.buffer->validity;
    if (validity.at_home(output.rect, false)) {
        tentative.on_host.push_back(output);
    } else {
        tentative.host_has_all_written = false;
        tentative.host_has_all_updated &= std::ranges::none_of(launch.args, [&](const Arg &each) {
            return each.buffer == arg.buffer && reads(each.use) && overlap(each.view, output.rect);
        });
    }
    for (const auto &gap : validity.missing(output.rect, launch.backend->arena.id)) {
        tentative.not_on_device.push_back({output.arg, gap.rect});
        if (validity.at_home(gap.rect, false)) {
            continue;
        }
        if (!tentative.backup) {
            tentative.backup = make(*launch.job, Command::marker, launch.backend);
            tentative.backup->purpose = Command::Purpose::backup;
            tentative.backup->of_slice = launch.of_slice;
        }
        gather(*tentative.backup, *arg.buffer, gap.rect, host_memory, now);
    }
}

void Commands::accept(Command &launch) {
    if (const auto kind = launch.tentative->new_kind;
        kind && !launch.outcome.error && launch.state != Command::waiting) {
        launch.kernel->accepted.add(*kind);
    }
    launch.tentative.reset();
    if (!launch.of_slice) {
        seal(*launch.job);
    }
}

bool Commands::begin_taking_back(Command &launch) {
    Tentative &tentative = *launch.tentative;
    if (tentative.undo != Tentative::Undo::none) {
        return false;
    }
    tentative.undo = undo_for(launch);
    if (tentative.undo == Tentative::Undo::none) {
        return false;
    }
    // Its blocks are recorded as holding these elements, and downloads may be waiting for them.
    const Client client{*launch.job, launch.backend, launch.of_slice, Command::Purpose::restore};
    const auto restore = [&](std::span<const Tentative::Output> outputs) {
        for (const auto &[arg, rect] : outputs) {
            if (Block *const block = launch.blocks[arg]; !block->give_up()) {
                launch.needs.push_back(
                    make_copy(client, block->buffer, rect, nullptr, block, Clock::now()));
            }
        }
    };
    restore(tentative.not_on_device);
    if (tentative.undo == Tentative::Undo::stopped_halfway) {
        restore(tentative.on_host);
    }
    to_step_.push_back(&launch);
    return true;
}

void Commands::take_back(Command &launch, Clock::time_point now) {
    Job &job = *launch.job;
    const std::unique_ptr<Tentative> tentative = std::move(launch.tentative);
    job.detail->taken_back = true;
    if (launch.state == Command::waiting || launch.lacks_block()) {
        launch.backend->arena.shrink();
    } else {
        job.detail->refusals.push_back({launch.backend, launch.outcome.error});
    }
    const Failure lost = tentative->backup ? tentative->backup->outcome.error : nullptr;
    if (lost ||
        (tentative->undo == Tentative::Undo::stopped_halfway && !tentative->host_has_all_written)) {
        job.invalidates_outputs = true;
    }
    if (lost && !tentative->host_has_all_updated && !job.failure) {
        job.failure = lost;
    }
    for (std::size_t index = 0; index < launch.blocks.size(); ++index) {
        // Other slices may reduce into the same block, but not once the host's copy is valid.
        if (const Arg &arg = launch.args[index];
            arg.buffer && writes(arg.use) && launch.blocks[index]->give_up()) {
            for (const Rect &rect : touched(arg, launch.slice)) {
                arg.buffer->validity.written(rect, host_memory, nullptr);
            }
        }
    }
    for (Block *block : launch.blocks) {
        if (block != nullptr && block->out_of_memory() && block->departure == nullptr) {
            evict(launch, *block, now);
        }
    }
    if (launch.of_slice) {
        return;
    }
    job.detail->launches.clear();
    job.failure ? seal(job) : to_place_again_.push_back(&job);
}

} // namespace het::core
