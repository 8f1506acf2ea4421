// SPDX-License-Identifier: MIT
#include "sched/scheduler.hpp"

namespace het::core {
namespace {

using policy::lookahead;
using policy::lookbehind;
using policy::slicing_margin;

/// A launch that is shorter than this is priced and timed only once in so many.
constexpr Seconds small_launch{40e-6};
constexpr unsigned repeats = 63;

/// Whether the job is over on one of the host's cores before any other device could start it.
bool is_quick_source(const JobDesc &task, const Candidate &candidate,
                     const policy::Option &option) {
    constexpr Seconds quick{5e-6};
    return task.kernel->opencl_only() && option.run.origin == HET_MEASURED &&
           option.run.time < quick && candidate.backend().processor->pool == 0 &&
           candidate.backend().info().engine == "cpu";
}

bool may_slice(const Job &job) {
    const JobDetail &detail = *job.detail;
    // One that is kept to a device may still stream through it, unless the program has cut it up.
    const bool free =
        detail.target == nullptr || (detail.target->first_backend()->discrete() && !job.internal &&
                                     detail.slice.items() == volume(detail.slice.range));
    return detail.split_dim && free && job.due == never &&
           std::ranges::all_of(detail.follows, [](const auto &command) { return command->done; });
}

} // namespace

void Scheduler::follow_board(Clock::time_point now, bool new_devices) {
    now_ = now;
    if (board_.refresh(now) || new_devices) {
        topology_.follow(board_.snapshot());
        if (board_.joined()) {
            preparation_.join_daemon();
        }
    }
}

policy::Objective Scheduler::objective_for(const Job &job) {
    const board::Snapshot &board = board_.snapshot();
    policy::Objective objective{job.detail->weights.value_or(weights_.value_or(board.weights)),
                                topology_.machine_idle()};
    for (const Processor &processor : topology_.processors()) {
        objective.horizon = std::max(objective.horizon, processor.load.wait(now_));
    }
    if (job.due != never) {
        objective.deadline = job.due - now_;
    }
    return objective;
}

void Scheduler::dispatch(Jobs &ready, bool room) {
    if (ready.empty() && (!room || (queue_.empty() && sliced_.empty() && lined_up_ == 0))) {
        return;
    }
    follow_board(Clock::now());
    if (room) {
        std::erase_if(sliced_,
                      [&](Job *job) { return splitter_.advance(*job, objective_for(*job), now_); });
    }
    lines_.resize(topology_.processors().size());
    room = room || queue_.size() < lookahead;
    for (Job *job : ready) {
        admit(*job);
    }
    ready.clear();
    if (lined_up_ != 0) {
        drain_lines();
    }
    if (room && !queue_.empty()) {
        drain();
    }
}

void Scheduler::unpark(Jobs &ready) {
    ready.insert(ready.end(), parked_.begin(), parked_.end());
    parked_.clear();
}

void Scheduler::admit(Job &job) {
    if (job.host_access) {
        if (!job.ends_replay && !job.withdrawn) {
            commands_.fetch(job, now_);
        }
        commands_.seal(job);
        return;
    }
    if (ran_one_by_one(job)) {
        commands_.seal(job);
        return;
    }
    if (repeat(job) || !screen(job)) {
        return;
    }
    if (pricing_.candidates.size() > 1 || may_stream(job)) {
        queue_.push(job);
        return;
    }
    // With nothing to choose, it skips the queue. But a discrete device has a line of its own, so
    // that it does the most urgent first and knows what it will need.
    const Candidate &candidate = pricing_.candidates.front();
    const Processor &processor = *candidate.backend().processor;
    if (Line &line = lines_[processor.index];
        candidate.backend().discrete() && (!processor.load.has_room() || !line.queue.empty())) {
        job.seconds =
            static_cast<float>(job.templ->record->seconds_per_size * job.detail->work.size());
        line.time += Seconds(job.seconds);
        line.queue.push(job);
        ++lined_up_;
        return;
    }
    give_to_the_only(job);
}

/// For a job with one candidate: whether it has copies that slices could hide, and the device to
/// itself.
bool Scheduler::may_stream(const Job &job) {
    const DeviceBackend &backend = pricing_.candidates.front().backend();
    if (!backend.discrete() || !may_slice(job) || !lines_[backend.processor->index].queue.empty() ||
        !queue_.empty()) {
        return false;
    }
    pricing_.price(job, job.detail->slice, now_, {});
    const policy::Option &option = pricing_.options.front();
    return option.fetch.time + option.write_back.time + option.run.time > policy::worth_slicing;
}

/// Does as for the previous job of its template, if that was small and the data is still in place.
bool Scheduler::repeat(Job &job) {
    LaunchTemplate::Shortcut &shortcut = job.templ->shortcut;
    if (shortcut.left == 0 || job.failure || (job.detail && job.detail->taken_back)) {
        return false;
    }
    const DeviceBackend &backend = *shortcut.kernel->backend;
    const policy::Load &load = backend.processor->load;
    bool fits = !backend.broken && load.count() != 0 && load.has_room();
    job.templ->each_rect(job, [&](const Buffer &buffer, const Rect &rect, Use use) {
        const Mirror *const mirror = buffer.storage.find_mirror(backend.arena.id);
        fits = fits && mirror != nullptr && mirror->whole() != nullptr &&
               (!reads(use) || buffer.validity.holds(rect, backend.arena.id));
    });
    if (!fits || refusal_by(*shortcut.program, expand(job))) {
        return false;
    }
    --shortcut.left;
    const JobDetail &detail = *job.detail;
    Assignment assignment{.kernel = shortcut.kernel,
                          .program = shortcut.program,
                          .slice = detail.slice,
                          .run = shortcut.run,
                          .args = detail.args,
                          .quiet = load.count() > 2,
                          .has_choice = shortcut.has_choice};
    assignment.slice.group = shortcut.group;
    commands_.launch(job, assignment, now_);
    commands_.seal(job);
    return true;
}

void Scheduler::drain_lines() {
    for (const Processor &processor : topology_.processors()) {
        Line &line = lines_[processor.index];
        while (!line.queue.empty() && processor.load.has_room()) {
            line.queue.refresh(submitted_.load(std::memory_order_relaxed), walks_);
            Job &job = line.queue[0];
            line.queue.erase(0);
            --lined_up_;
            const Seconds time(std::exchange(job.seconds, -1.0F));
            line.time = line.queue.empty() ? Seconds{} : line.time - time;
            if (repeat(job) || !screen(job)) {
                continue;
            }
            pricing_.candidates.size() > 1 ? queue_.push(job) : give_to_the_only(job);
        }
    }
}

void Scheduler::give_to_the_only(Job &job) {
    pricing_.price(job, job.detail->slice, now_, {});
    if (!preparation_.discovered() && !job.detail->kernel->cpu_only() && needs_probe(job)) {
        slice(job, nullptr);
    } else if (ready_or_parked(job, 0)) {
        assign(job, 0);
    }
}

void Scheduler::drain() {
    queue_.refresh(submitted_.load(std::memory_order_relaxed), walks_);
    held_.resize(lines_.size());
    std::ranges::transform(lines_, held_.begin(), &Line::time);
    const auto any_room = [this] {
        return std::ranges::any_of(topology_.processors(),
                                   [](const Processor &each) { return each.load.has_room(); });
    };
    for (std::size_t next = 0; next < queue_.size() && any_room();) {
        // A slow device can still finish the last jobs before a fast one gets to them. Those
        // between are taken to be like the first.
        if (next == lookahead && queue_.size() > lookahead + lookbehind) {
            next = queue_.size() - lookbehind;
            for (Seconds &time : held_) {
                time *= static_cast<double>(next) / lookahead;
            }
        }
        if (Job &job = queue_[next]; !repeat(job) && screen(job) && choose(job) == Result::held) {
            ++next;
        } else {
            queue_.erase(next);
        }
    }
}

/// Collects the job's candidates. Returns false if it has set the job aside or ended it.
bool Scheduler::screen(Job &job) {
    if (job.failure || expand(job).slice.items() == 0) {
        commands_.seal(job);
        return false;
    }
    pricing_.collect(job);
    if (waits_for_discovery(job) || (pricing_.candidates.size() > 1 && waits_for_profiles())) {
        parked_.push_back(&job);
        return false;
    }
    if (pricing_.candidates.empty() && job.detail->sequence) {
        refused_sequences_.push_back(&job);
        return false;
    }
    if (pricing_.candidates.empty()) {
        job.failure = to_failure(pricing_.refusal(job));
        commands_.seal(job);
        return false;
    }
    return true;
}

bool Scheduler::waits_for_discovery(const Job &job) {
    const JobDetail &detail = *job.detail;
    if (preparation_.discovered() || (detail.kernel->cpu_only() && !pricing_.candidates.empty())) {
        return false;
    }
    bool waits = pricing_.candidates.empty();
    if (!waits && detail.target == nullptr) {
        pricing_.price(job, detail.slice, now_, {});
        const Seconds run = pricing_.options.front().run.time;
        waits = run > worth_discovery || objective_for(job).weights.energy > 0;
        undiscovered_work_ += run;
    }
    if (waits || undiscovered_work_ > worth_discovery) {
        preparation_.discover();
    }
    return waits;
}

/// A discrete device is measured as part of its start. The host's cores are always there, so they
/// are measured before the first choice.
bool Scheduler::waits_for_profiles() {
    bool waits = false;
    for (const Candidate &candidate : pricing_.candidates) {
        if (!candidate.backend().discrete() && candidate.backend().measuring != Stage::over) {
            preparation_.measure(candidate.backend());
            waits = waits || candidate.backend().measuring != Stage::over;
        }
    }
    return waits;
}

/// Whether the job could take any time at all, and the host's cores should try a little of it
/// first.
bool Scheduler::needs_probe(const Job &job) const {
    const Candidate &host = pricing_.candidates.front();
    return may_slice(job) && sliced_.empty() && !host.backend().discrete() &&
           job.detail->work.items >= 4 * host.backend().profile.lanes &&
           (!host.kernel->tried() || pricing_.options.front().run.time > policy::worth_slicing) &&
           pricing_.cost_unknown(job);
}

/// Estimates the priced options, and the plans for slices as further ones. Returns the cheapest.
std::size_t Scheduler::compare(const Job &job, const policy::Objective &objective) {
    auto &options = pricing_.options;
    estimates_.resize(options.size());
    const std::size_t whole = policy::cheapest(objective, options, estimates_);
    // While other jobs wait, whole ones keep the devices busy for less.
    const bool worth = queue_.size() <= 1 && sliced_.empty() && may_slice(job) &&
                       estimates_[whole].transfer + estimates_[whole].run > policy::worth_slicing;
    plans_ = worth ? splitter_.plans(job, objective, now_) : std::vector<policy::SplitPlan>();
    if (plans_.empty()) {
        return whole;
    }
    auto &records = job.templ->record->splits[policy::History::class_of(job.detail->work.size())];
    for (const policy::SplitPlan &plan : plans_) {
        SplitRecord &record = records.at(plan.devices == 1 ? 0 : 1);
        // A first run may also allocate and pin its buffers, which says nothing against slices.
        const policy::Prediction bias = record.bias.samples(1) > 1
                                            ? record.bias.predict(1, {Seconds(1)})
                                            : policy::History().predict(1, {Seconds(1)});
        const Seconds time = plan.finish * slicing_margin;
        options.push_back({.run = {time * bias.time.count(), time * bias.least.count()},
                           .joules = plan.joules * slicing_margin,
                           .exploration = &record.exploration});
    }
    estimates_.resize(options.size());
    return policy::cheapest(objective, options, estimates_);
}

Scheduler::Result Scheduler::choose(Job &job) {
    pricing_.price(job, job.detail->slice, now_, held_);
    if (needs_probe(job)) {
        slice(job, nullptr);
        return Result::gone;
    }
    const policy::Objective objective = objective_for(job);
    std::size_t best = compare(job, objective);
    std::size_t chosen = policy::pick(pricing_.options, estimates_, best);
    // In a queue, the options are only the candidates.
    if (queue_.size() > 1 && !job.successors.empty()) {
        const std::size_t quicker = policy::spare_successors(objective, pricing_.options, chosen);
        best = quicker != chosen ? quicker : best;
        chosen = quicker;
    }
    const bool whole = chosen < pricing_.candidates.size();
    if (whole && !ready_or_parked(job, chosen)) {
        return Result::gone;
    }
    if (whole && !pricing_.candidates[chosen].backend().processor->load.has_room()) {
        const policy::Option &option = pricing_.options[chosen];
        held_[pricing_.candidates[chosen].backend().processor->index] +=
            std::max(option.run.time * option.occupancy, option.fetch.time);
        return Result::held;
    }
    policy::note_choice(pricing_.options, estimates_, best, chosen);
    note_regrets(job, objective, chosen);
    if (whole) {
        assign(job, chosen);
    } else {
        slice(job, &plans_[chosen - pricing_.candidates.size()]);
    }
    return Result::gone;
}

bool Scheduler::ready_or_parked(Job &job, std::size_t index) {
    if (pricing_.options[index].start == Seconds{} ||
        preparation_.prepare(pricing_.candidates[index], *job.detail,
                             pricing_.candidates.size() > 1)) {
        return true;
    }
    parked_.push_back(&job);
    return false;
}

/// Puts what the other devices have lost towards starting them, or towards moving the data there.
void Scheduler::note_regrets(const Job &job, const policy::Objective &objective,
                             std::size_t chosen) {
    const JobDetail &detail = *job.detail;
    for (std::size_t index = 0; index < pricing_.candidates.size(); ++index) {
        const Candidate &candidate = pricing_.candidates[index];
        const Seconds start = pricing_.options[index].start;
        const policy::Estimate &estimate = estimates_[index];
        if (index != chosen && start > Seconds{}) {
            double &credit = candidate.backend().opening == Stage::over
                                 ? candidate.build->credit
                                 : candidate.backend().start_credit;
            credit += estimate.regret;
            if (credit > policy::cost_of_delay(objective, start)) {
                preparation_.prepare(candidate, detail, true);
            }
        } else if (index != chosen && estimate.data_regret > Seconds{}) {
            pricing_.save_regret(job, detail.slice, candidate, estimate.data_regret);
        }
    }
}

void Scheduler::assign(Job &job, std::size_t index) {
    const JobDetail &detail = *job.detail;
    const Candidate &candidate = pricing_.candidates[index];
    const policy::Option &option = pricing_.options[index];
    KernelRecord &record = *job.templ->record;
    if (detail.target == nullptr || record.favourite == nullptr) {
        record.seconds_per_size = option.run.time.count() / detail.work.size();
    }
    if (detail.target == nullptr) {
        record.favourite = &candidate.backend();
    }
    if (candidate.oversize) {
        Splitter::begin_oversize(job);
        feed(job);
        return;
    }
    Assignment assignment{.kernel = candidate.kernel,
                          .slice = detail.slice,
                          .delay =
                              std::max<Seconds>(option.fetch.time, detail.expected_finish - now_),
                          .run = option.run.time,
                          .occupancy = option.occupancy,
                          .args = detail.args,
                          .has_choice = pricing_.candidates.size() > 1};
    assignment.program = preparation_.program_for(candidate, detail, assignment.slice);
    const bool small = candidate.backend().discrete() && option.run.origin == HET_MEASURED &&
                       option.run.time < small_launch && job.due == never && !detail.sequence;
    job.templ->shortcut = {small ? repeats : 0,    candidate.kernel, assignment.program,
                           assignment.slice.group, option.run.time,  assignment.has_choice};
    if (LaunchTemplate &templ = *job.templ;
        templ.quick_source == nullptr && is_quick_source(detail, candidate, option)) {
        templ.quick_source = candidate.kernel;
        templ.program = static_cast<HostProgram *>(assignment.program);
        templ.backends_seen = 0;
    }
    commands_.launch(job, assignment, now_);
    commands_.seal(job);
}

void Scheduler::slice(Job &job, const policy::SplitPlan *plan) {
    Splitter::begin(job, plan, now_);
    feed(job);
}

void Scheduler::feed(Job &job) {
    if (!splitter_.advance(job, objective_for(job), now_)) {
        sliced_.push_back(&job);
    }
}

} // namespace het::core
