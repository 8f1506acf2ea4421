// SPDX-License-Identifier: MIT
#include "exec/pipeliner.hpp"

#include "graph/builtins.hpp"
#include "graph/stages.hpp"
#include "memory/storage.hpp"
#include "policy/tuning.hpp"

namespace het::core {
namespace {

/// Stages overlap in many ways, so they need each buffer in one block.
bool has_plenty_of_room(const JobDesc &desc, const DeviceBackend &backend) {
    std::uint64_t bytes = 0;
    for (const Arg &arg : desc.args) {
        bytes += arg.buffer ? arg.buffer->shape().bytes() : 0;
    }
    return bytes <= std::min(backend.arena.capacity / 3, backend.info().largest_allocation);
}

bool stages_pay(const JobDesc &desc, const policy::Option &option,
                std::span<const policy::Option> all) {
    // Slices would share the job with a device of similar speed.
    const auto worth_sharing_with = [&](const policy::Option &other) {
        return &other != &option && other.run.time * tuning::least_critical_speed < option.run.time;
    };
    const Seconds exposed = desc.split_dim ? option.shared_fetch : option.fetch.time;
    const Seconds overhead =
        tuning::discrete_slice_overhead * option.overhead_scale * gemm_stage_count;
    return exposed > std::max(option.run.time * tuning::worth_staging, overhead) &&
           (!desc.split_dim || std::ranges::none_of(all, worth_sharing_with));
}

/// Leaves what takes longer than the launches, and the copies before the first and after the last.
void hide_copies(policy::Option &option) {
    const Seconds copies = option.fetch.time + option.write_back.time;
    const Seconds longer = std::max(option.fetch.time, option.write_back.time);
    const double left =
        (std::max(longer - option.run.time, Seconds{}) / copies) + tuning::worth_staging;
    for (policy::Prediction *copy : {&option.fetch, &option.write_back}) {
        copy->time *= std::min(left, 1.0);
        copy->least *= std::min(left, 1.0);
    }
}

} // namespace

void Pipeliner::each_build(const Job &job, DeviceBackend &backend, const auto &visit) {
    const Kernel &whole = *job.detail->kernel;
    if (whole.builtin == Builtin::potrf) {
        for (const Builtin builtin : {Builtin::trsm, Builtin::syrk, Builtin::gemm}) {
            const auto &kernel = typed_builtin(builtin, whole.type);
            visit(kernel,
                  catalog_.record_of(kernel).on(backend, *kernel).builds[job.detail->slice.group]);
        }
    }
}

void Pipeliner::reprice(const Job &job, std::span<const Candidate> candidates, sched::JobView &view,
                        std::span<policy::Option> options) {
    const JobDetail &detail = *job.detail;
    if (!has_stages(detail) || job.state == JobState::splitting || job.internal ||
        job.due != never || detail.taken_back ||
        !std::ranges::all_of(detail.follows, &CommandStatus::done)) {
        return;
    }
    for (std::size_t index = 0; index < candidates.size(); ++index) {
        DeviceBackend &backend = candidates[index].backend();
        using enum sched::CandidateView::Stages;
        auto &stages = view.candidates[index].stages = none;
        if (!backend.discrete() || options[index].start != Seconds{} ||
            !has_plenty_of_room(detail, backend) || !stages_pay(detail, options[index], options)) {
            continue;
        }
        stages = ready;
        each_build(job, backend, [&](const auto &, const Build &build) {
            stages = build.program ? stages : wanted;
        });
        if (stages == ready) {
            hide_copies(options[index]);
            view.may_split = false;
        }
    }
}

void Pipeliner::prepare(const Job &job, DeviceBackend &backend) {
    each_build(job, backend, [&](const auto &kernel, Build &build) HET_LOCKED {
        setup_.build(backend, build, kernel, job.detail->slice.group);
    });
}

std::vector<JobDesc> Pipeliner::stages_on(const Job &job, const DeviceBackend &backend) const {
    const JobDetail &detail = *job.detail;
    const Arg &output = detail.args[output_of(detail)];
    const bool to_host = pricing_.destination_of(job, output, detail.slice).is_likely_the_host();
    output.buffer->stats.job_wrote(output.buffer->fraction(output.view.area()));
    std::vector<JobDesc> stages = stages_of(detail);
    for (JobDesc &stage : stages) {
        stage.planned = backend.id;
        stage.affinity = detail.affinity;
        stage.weights = detail.weights;
        stage.final_results = to_host ? stage.final_results : Rect{};
    }
    return stages;
}

} // namespace het::core
