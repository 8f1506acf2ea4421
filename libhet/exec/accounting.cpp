// SPDX-License-Identifier: MIT
#include "exec/accounting.hpp"

#include <algorithm>
#include <memory>
#include <vector>

namespace het::core {
namespace {

Share empty_share(const DeviceBackend &backend) {
    return {.backend = backend.id,
            .device = backend.processor->name.c_str(),
            .engine = backend.info().engine.c_str(),
            .kind = backend.info().kind,
            .energy_origin = backend.processor->energy.origin};
}

Share &share_of(Job &job, const DeviceBackend &backend) {
    if (!job.shares) {
        job.shares = std::make_unique<std::vector<Share>>();
    }
    const auto found = std::ranges::find(*job.shares, backend.id, &Share::backend);
    return found != job.shares->end() ? *found : job.shares->emplace_back(empty_share(backend));
}

void record_copy(const Completion &copy) {
    PerformanceModel &model = copy.backend.model;
    // A slice's copies share the link with each other, and would make it look slow.
    if (!copy.of_slice) {
        model.histories[copy.link].observe(static_cast<double>(copy.bytes), copy.time);
    }
    model.busy[copy.link] += copy.time;
    Share &share =
        share_of(copy.job, copy.on_behalf_of != nullptr ? *copy.on_behalf_of : copy.backend);
    share.transfer += copy.time;
    share.bytes_moved += copy.bytes;
    share.joules += policy::energy_of({.energy = &copy.backend.processor->energy}, {}, copy.bytes);
}

void record_launch(const Completion &launch) {
    Job &job = launch.job;
    KernelModel &model = launch.kernel->model;
    const bool batched = launch.batched != 0;
    const double occupancy = launch.outcome.occupancy;
    const bool informative = launch.outcome.elapsed && !job.failure;
    if (informative && launch.checks != Checks::all) {
        model.learn(batched ? job.templ->pattern : *job.detail,
                    {launch.time, launch.fraction, occupancy, launch.group, launch.outcome.stalled,
                     launch.of_slice, batched, launch.checks == Checks::sample});
    }
    if (informative && !launch.backend.discrete() && (batched || launch.checks != Checks::all)) {
        const Seconds on_one_core =
            launch.time * occupancy * launch.backend.info().units / launch.fraction;
        template_of(job).core_time.observe(static_cast<float>(on_one_core.count()), batched);
    }
    model.add_busy(launch.time * occupancy);
    launch.backend.processor->gate.count(std::max(launch.batched, 1U), launch.time * occupancy);
    if (batched) {
        return;
    }
    Share &share = share_of(job, launch.backend);
    share.fraction += launch.fraction;
    share.run += launch.time;
    if (const Stamp &stamp = launch.outcome.stamp; stamp.end != Clock::time_point{}) {
        share.begin = std::min(share.begin, stamp.begin);
        share.end = std::max(share.end, stamp.end);
    }
    share.joules += policy::energy_of({.occupancy = occupancy,
                                       .energy = &launch.backend.processor->energy,
                                       .added_power = model.added_power()},
                                      launch.time, 0);
}

} // namespace

void Accounting::record(const Completion &completion) {
    if (observer_.active()) {
        observer_.on_completion(completion);
    }
    if (!completion.outcome.error || completion.batched != 0) {
        completion.kind == CommandKind::launch ? record_launch(completion)
                                               : record_copy(completion);
    }
}

Share batched_share(const DeviceBackend &cores, Seconds time) {
    Share share = empty_share(cores);
    share.fraction = 1;
    share.run = time;
    share.joules = policy::energy_of(
        {.occupancy = 1.0 / cores.info().units, .energy = &cores.processor->energy}, time, 0);
    return share;
}

} // namespace het::core
