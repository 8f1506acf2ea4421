// SPDX-License-Identifier: MIT
#include "graph/launch_template.hpp"

namespace het::core {

LaunchTemplate::LaunchTemplate(const JobDesc &desc)
    : pattern(desc),
      worth_sampling_(desc.fused || desc.slice.items() > 1 ||
                      std::ranges::any_of(desc.args,
                                          [](const Arg &arg) {
                                              return arg.footprint.rows.dim != HET_ALL ||
                                                     arg.footprint.cols.dim != HET_ALL;
                                          })),
      kernel_(desc.kernel) {
    if (!desc.kernel) {
        kind = desc.args.empty() ? JobKind::barrier : JobKind::host_access;
    }
    pattern.kernel.reset();
    for (std::size_t index = 0; index < pattern.args.size(); ++index) {
        if (Arg &arg = pattern.args[index]; arg.buffer) {
            arg.view.row = arg.view.col = 0;
            slots.push_back({index, arg.use, touched(arg, desc.slice)});
            arg.buffer.reset();
        }
    }
    std::ranges::sort(slots, {},
                      [](const Slot &slot) { return std::pair(!reads(slot.use), slot.arg); });
    payload = slots.size() * sizeof(Operand);
    for (std::size_t index = 0; index < pattern.args.size(); ++index) {
        const Arg &arg = pattern.args[index];
        if (arg.kind == HET_ARG_SCALAR && desc.kernel->builtin == Builtin::none) {
            const std::size_t alignment = arg.value.size() >= alignof(Job) ? alignof(Job) : 8;
            payload = ceil_div(payload, alignment) * alignment;
            scalars.push_back({index, payload, arg.value.size()});
            payload += arg.value.size();
        }
    }
}

std::vector<Value> values_of(std::span<const Arg> args) {
    std::vector<Value> values;
    values.reserve(args.size());
    for (const Arg &arg : args) {
        values.push_back({{arg.buffer.get(), arg.view.row, arg.view.col}, arg.value.data()});
    }
    return values;
}

JobRef LaunchTemplate::make_job(std::span<const Value> values) {
    JobRef job = JobRef::make(payload);
    job->templ = this;
    job->kind = kind;
    std::ranges::transform(slots, operands(*job).begin(),
                           [&](const Slot &slot) { return values[slot.arg].operand; });
    for (const Scalar &scalar : scalars) {
        std::memcpy(job->payload() + scalar.offset, values[scalar.arg].scalar, scalar.size);
    }
    return job;
}

void LaunchTemplate::hold(Job &job) {
    if (jobs++ == 0) {
        self_ = shared_from_this();
        pattern.kernel = kernel_.lock();
    }
    for (const Operand &operand : operands(job)) {
        if (operand.buffer->operands++ == 0) {
            operand.buffer->self = operand.buffer->shared_from_this();
        }
    }
}

void LaunchTemplate::let_go(Job &job, Garbage &garbage) {
    for (const Operand &operand : operands(job)) {
        if (--operand.buffer->operands == 0) {
            garbage.push_back(std::move(operand.buffer->self));
        }
    }
    job.templ = nullptr;
    if (--jobs == 0) {
        garbage.push_back(std::move(pattern.kernel));
        garbage.push_back(std::move(self_));
    }
}

JobDetail &expand(Job &job) {
    if (job.detail) {
        return *job.detail;
    }
    const LaunchTemplate &templ = *job.templ;
    auto detail = std::make_unique<JobDetail>(templ.pattern);
    const Operand *operand = templ.operands(job).data();
    for (const LaunchTemplate::Slot &slot : templ.slots) {
        Arg &arg = detail->args[slot.arg];
        arg.buffer = operand->buffer->self;
        arg.view = (operand++)->locate(arg.view);
    }
    for (const LaunchTemplate::Scalar &scalar : templ.scalars) {
        std::memcpy(detail->args[scalar.arg].value.data(), job.payload() + scalar.offset,
                    scalar.size);
    }
    job.detail = std::move(detail);
    return *job.detail;
}

void shrink(Job &job) {
    if (job.detail && job.detail->follows.empty() && job.detail->ready == Clock::time_point{} &&
        job.detail->host_reads.empty() && !job.detail->taken_back) {
        job.detail.reset();
    }
}

} // namespace het::core
