// SPDX-License-Identifier: MIT
#include "exec/job_intake.hpp"

#include <memory>
#include <vector>

namespace het::core {

void JobIntake::adopt(Job &job) {
    parts_.jobs.adopt(job);
    job.owner = &parts_.owner;
    if (!job.internal) {
        parts_.events.count_submitted();
    }
    PlacedTemplate &templ = template_of(job);
    const JobDesc &desc = templ.pattern;
    if (const auto &deadline = desc.deadline ? desc.deadline : parts_.options.deadline) {
        job.due = parts_.options.now() + policy::Load::ticks(*deadline);
    }
    if (templ.record == nullptr && desc.kernel) {
        templ.record = &parts_.catalog.record_of(desc.kernel);
        templ.has_choice = has_choice(desc.kernel.get());
    }
    if (templ.has_choice) {
        parts_.profiles.save_when_due();
    }
    parts_.batches.classify(templ);
    if (!templ.batchable) {
        job.kind == JobKind::kernel ? parts_.eviction.expect(job)
                                    : parts_.builder.prefetch_to_host(job);
    }
}

void JobIntake::enter(Job &job, std::span<Job *const> after) {
    adopt(job);
    if (!parts_.observer.active()) {
        link(job, after, nullptr);
    } else {
        std::vector<std::uint64_t> earlier;
        link(job, after, parts_.observer.traced ? &earlier : nullptr);
        parts_.observer.on_submitted(job, after, earlier);
    }
    if (job.blockers == 0) {
        parts_.jobs.make_ready(job);
    }
}

void JobIntake::replace(Job &job, std::span<const JobDesc> substitutes) {
    JobDetail &detail = *job.detail;
    double work = 0;
    for (const JobDesc &desc : substitutes) {
        work += desc.work.size();
    }
    for (const JobDesc &desc : substitutes) {
        const auto templ = std::make_shared<PlacedTemplate>(desc);
        templ->pattern.timed = detail.timed;
        JobRef part = templ->make_job(values_of(desc.args));
        part->internal = true;
        adopt(*part);
        if (detail.substitutes.empty()) {
            expand(*part).follows = detail.follows;
            parts_.jobs.make_ready(*part);
        } else {
            follow(*part, *detail.substitutes.back().job);
        }
        detail.substitutes.push_back(
            {std::move(part), desc.work.size() / work,
             desc.is_stage() ? desc.args[0].view.row - detail.args[0].view.row : 0});
    }
    follow(job, *detail.substitutes.back().job);
}

} // namespace het::core
