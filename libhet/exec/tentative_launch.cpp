// SPDX-License-Identifier: MIT
#include "exec/tentative_launch.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <string>

namespace het::core {
namespace {

bool is_out_of_memory(const Failure &error) { return error && error->code() == ENOMEM; }

/// Whether the launch must be taken back if it is refused: its job could run on another device, or
/// this one lacks the old values of an output that it only writes.
bool late_refusal_matters(const Command &launch, bool has_choice) {
    return has_choice || std::ranges::any_of(launch.args, [&](const Arg &arg) {
               return arg.buffer && !reads(arg.use) &&
                      !std::ranges::all_of(touched(arg, launch.slice), [&](const Rect &rect) {
                          return stored(arg).validity.holds(rect, launch.backend->arena.id);
                      });
           });
}

/// A hash of all that can decide which code a launch runs, and whether its arguments suit that.
std::uint64_t kind_of(const Command &launch) {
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

} // namespace

void TentativeLaunch::guard(const Parts &parts, Command &launch, bool has_choice,
                            Clock::time_point now) {
    const std::uint64_t kind = kind_of(launch);
    const bool known = launch.kernel->accepted.has(kind);
    const DeviceInfo &device = launch.backend->info();
    if (known && launch.has_all_blocks() &&
        !(device.allocates_at_launch && late_refusal_matters(launch, has_choice))) {
        return;
    }
    launch.quiet = launch.quiet && known && !device.refuses_asynchronously;
    auto self = std::make_unique<TentativeLaunch>(parts, launch);
    for (std::size_t index = 0; index < launch.args.size(); ++index) {
        const Arg &arg = launch.args[index];
        for (const Rect &rect : writes(arg.use) ? touched(arg, launch.slice) : Rects()) {
            self->keep_old_values({index, rect}, now);
        }
    }
    if (self->backup_) {
        launch.needs.push_back(self->backup_);
    }
    if (!known) {
        self->new_kind_ = kind;
        launch.needs_headroom = has_choice && !self->host_has_all_updated_;
    }
    launch.tentative = std::move(self);
}

void TentativeLaunch::keep_old_values(const Output &output, Clock::time_point now) {
    const Arg &arg = launch_.args[output.arg];
    const Validity &validity = stored(arg).validity;
    if (validity.at_home(output.rect, false)) {
        on_host_.push_back(output);
    } else {
        host_has_all_written_ = false;
        host_has_all_updated_ &= std::ranges::none_of(launch_.args, [&](const Arg &each) {
            return each.buffer == arg.buffer && reads(each.use) && overlap(each.view, output.rect);
        });
    }
    for (const auto &gap : validity.missing(output.rect, launch_.backend->arena.id)) {
        not_on_device_.push_back({output.arg, gap.rect});
        if (validity.at_home(gap.rect, false)) {
            continue;
        }
        if (!backup_) {
            backup_ = parts_.commands.add(*launch_.job, Command::marker, launch_.backend);
            backup_->purpose = Command::Purpose::backup;
            backup_->of_slice = launch_.of_slice;
        }
        parts_.builder.gather(*backup_, stored(arg), gap.rect, host_memory, now);
    }
}

bool TentativeLaunch::start_undo() {
    if (needed()) {
        return false;
    }
    const bool lacked_memory = is_out_of_memory(launch_.outcome.error);
    // The block that failed to allocate may also be the source of one of the launch's copies.
    if (launch_.lacks_block() || launch_.outcome.refused ||
        (launch_.state == Command::waiting && lacked_memory)) {
        undo_ = Undo::never_started;
    } else if (lacked_memory && host_has_all_updated_) {
        undo_ = Undo::stopped_halfway;
    } else {
        return false;
    }
    // Its blocks are recorded as holding these elements, and downloads may be waiting for them.
    const auto restore = [&](std::span<const Output> outputs) {
        for (const auto &[arg, rect] : outputs) {
            if (Block *const block = launch_.blocks[arg]; !block->give_up()) {
                launch_.needs.push_back(parts_.builder.bare_copy(
                    {*launch_.job, launch_.backend, launch_.of_slice, Command::Purpose::restore},
                    block->buffer, rect, nullptr, block, parts_.commands.now()));
            }
        }
    };
    restore(not_on_device_);
    if (undo_ == Undo::stopped_halfway) {
        restore(on_host_);
    }
    parts_.commands.examine(launch_);
    return true;
}

void TentativeLaunch::conclude() {
    Job &job = *launch_.job;
    if (needed()) {
        take_back();
    } else if (new_kind_ && !launch_.outcome.error && launch_.state != Command::waiting) {
        launch_.kernel->accepted.add(*new_kind_);
    }
    if (launch_.of_slice) {
        return;
    }
    if (needed()) {
        job.detail->launch.reset();
    }
    needed() && !job.failure ? parts_.jobs.make_ready(job) : parts_.builder.seal(job);
}

void TentativeLaunch::take_back() {
    Job &job = *launch_.job;
    job.detail->taken_back = true;
    if (launch_.state == Command::waiting || launch_.lacks_block()) {
        launch_.backend->arena.shrink();
    } else {
        job.detail->refusals.push_back({launch_.backend->id, launch_.outcome.error});
    }
    const Failure lost = backup_ ? backup_->outcome.error : nullptr;
    if (lost || (undo_ == Undo::stopped_halfway && !host_has_all_written_)) {
        job.invalidates_outputs = true;
    }
    if (lost && !host_has_all_updated_ && !job.failure) {
        job.failure = lost;
    }
    for (std::size_t index = 0; index < launch_.blocks.size(); ++index) {
        // Other slices may reduce into the same block, but not once the host's copy is valid.
        if (const Arg &arg = launch_.args[index];
            arg.buffer && writes(arg.use) && launch_.blocks[index]->give_up()) {
            for (const Rect &rect : touched(arg, launch_.slice)) {
                stored(arg).validity.written(rect, host_memory, nullptr);
            }
        }
    }
    for (Block *block : launch_.blocks) {
        if (block != nullptr && block->out_of_memory() && block->departure == nullptr) {
            parts_.residency.evict(launch_, *block, parts_.commands.now());
        }
    }
}

} // namespace het::core
