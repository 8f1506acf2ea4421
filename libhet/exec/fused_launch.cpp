// SPDX-License-Identifier: MIT
#include "exec/fused_launch.hpp"

#include <map>
#include <ranges>

namespace het::core {
namespace {

/// Enough for a program that goes round a few sets of buffers.
constexpr std::size_t captures_kept = 8;

/// What two uses come to, one after the other.
Use combined(Use first, Use then) {
    if (first == HET_USE_DEFAULT) {
        return reduces(then) ? HET_UPDATE : then;
    }
    return first == HET_READ && writes(then) ? HET_UPDATE : first;
}

Arg argument(const std::shared_ptr<Buffer> &buffer, const Rect &view, Use use) {
    return {.kind = HET_ARG_BUFFER,
            .type = buffer->shape().type,
            .use = use,
            .buffer = buffer,
            .view = view};
}

std::shared_ptr<Fence> launch_each(DiscreteDevice &device, std::span<const Call> calls,
                                   After after) {
    try {
        for (const Call &call : calls) {
            try {
                device.launch_quietly(*call.program, call.launch, std::exchange(after, {}));
            } catch (const LaunchRefused &refusal) {
                fail_launch(refusal, /*started=*/&call != calls.data());
            }
        }
    } catch (...) {
        // Those that were launched must not outlive the job's buffers.
        for (const auto fence = device.mark(); !fence->wait(std::chrono::milliseconds(1));) {
        }
        throw;
    }
    return device.mark();
}

} // namespace

JobDesc FusedLaunch::fuse(std::span<const Member> members) {
    const auto self = std::make_shared<FusedLaunch>();
    JobDesc fused{.fused = self};
    Kernel kernel{.name = fmt::format("graph of {} jobs", members.size()), .fused = true};
    std::map<const Buffer *, std::size_t> indices;
    std::vector<RegionMap<Use>> uses;
    for (const auto &[desc, program] : members) {
        Step &step = self->steps_.emplace_back(Step{*desc, program});
        self->needs_own_thread_ |= program->needs_own_thread();
        step.sources.resize(desc->args.size());
        for (std::size_t index = 0; index < desc->args.size(); ++index) {
            Arg &arg = step.desc.args[index];
            if (!arg.buffer) {
                continue;
            }
            const auto [known, is_new] = indices.try_emplace(arg.buffer.get(), uses.size());
            if (is_new) {
                fused.args.push_back(argument(arg.buffer, {}, HET_READ));
                uses.emplace_back(arg.buffer->shape().rows, arg.buffer->shape().cols);
            }
            step.sources[index] = known->second;
        }
        each_touch(desc->args, desc->slice, [&](const Arg &arg, const Rect &rect) {
            uses[indices[arg.buffer.get()]].update(rect,
                                                   [&](Use &use) { use = combined(use, arg.use); });
        });
        for (Arg &arg : step.desc.args) {
            arg.buffer.reset();
        }
        kernel.checks_accesses = kernel.checks_accesses || desc->kernel->checks_accesses;
        kernel.fingerprint =
            (kernel.fingerprint * 0x9e3779b97f4a7c15U) + desc->kernel->fingerprint + 1;
        fused.work.flops += desc->work.flops;
        fused.work.bytes += desc->work.bytes;
        fused.work.items = std::max(fused.work.items, desc->work.items);
    }
    self->buffers_ = uses.size();
    for (std::size_t index = 0; index < uses.size(); ++index) {
        const auto buffer = fused.args[index].buffer;
        uses[index].visit(buffer->shape().whole(), [&](const Rect &rect, Use use) {
            if (use != HET_USE_DEFAULT) {
                fused.args.push_back(argument(buffer, rect, use));
            }
        });
    }
    fused.kernel = std::make_shared<const Kernel>(std::move(kernel));
    return fused;
}

std::vector<JobDesc> FusedLaunch::members(std::span<const Arg> args) const {
    std::vector<JobDesc> tasks;
    for (const Step &step : steps_) {
        JobDesc &desc = tasks.emplace_back(step.desc);
        for (std::size_t index = 0; index < desc.args.size(); ++index) {
            if (desc.args[index].kind == HET_ARG_BUFFER) {
                desc.args[index].buffer = args[step.sources[index]].buffer;
            }
        }
    }
    return tasks;
}

std::shared_ptr<FusedLaunch::Capture> FusedLaunch::capture_for(DiscreteDevice &device,
                                                               const Command &launch) {
    const auto ids = std::span(launch.blocks).first(buffers_) | std::views::transform(&Block::id);
    const auto known = std::ranges::find_if(
        captures_, [&](const auto &each) { return std::ranges::equal(each->block_ids, ids); });
    if (known != captures_.end()) {
        std::rotate(captures_.begin(), known, known + 1);
        return captures_.front();
    }
    auto capture = std::make_shared<Capture>(Capture{.block_ids = {ids.begin(), ids.end()}});
    for (const Step &step : steps_) {
        auto &bindings = capture->bindings.emplace_back();
        for (const Arg &arg : step.desc.args) {
            Binding binding = arg.binding(step.desc.slice);
            if (arg.kind == HET_ARG_BUFFER) {
                binding.memory = launch.bindings[step.sources[bindings.size()]].memory;
            }
            bindings.push_back(binding);
        }
        capture->calls.push_back(
            {step.program, {step.desc.kernel.get(), step.desc.slice, bindings}});
    }
    capture->program = device.fuse(capture->calls);
    captures_.resize(std::min(captures_.size(), captures_kept - 1));
    captures_.insert(captures_.begin(), capture);
    return capture;
}

std::shared_ptr<Fence> FusedLaunch::issue(DiscreteDevice &device, const Command &launch,
                                          std::shared_ptr<void> &keep) {
    const auto capture = capture_for(device, launch);
    keep = capture;
    return capture->program ? device.launch(*capture->program, launch.bound, launch.after)
                            : launch_each(device, capture->calls, launch.after);
}

} // namespace het::core
