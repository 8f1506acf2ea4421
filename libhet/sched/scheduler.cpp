// SPDX-License-Identifier: MIT
#include "sched/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace het::core::sched {

void Scheduler::add_processors() {
    own_.resize(view_.processors());
    loads_.resize(own_.size());
}

Choices &Scheduler::choices() {
    add_processors();
    return choices_;
}

void Scheduler::on_progress(Clock::time_point now) {
    add_processors();
    splitter_.advance(now);
    must_scan_shared_ = true;
}

void Scheduler::on_ready(JobId job, Clock::time_point now) {
    add_processors();
    // A long queue has been tried already, and one more job changes little.
    must_scan_shared_ = must_scan_shared_ || shared_.size() < tuning::lookahead;
    if (!repeat_or_find(job, now)) {
        return;
    }
    const CandidateView &first = choices_.job.candidates.front();
    if (choices_.job.candidates.size() > 1 || choices_.job.discovering ||
        could_overlap_copies(now)) {
        wait_in(shared_);
    } else if (first.discrete && !choices_.job.is_stage &&
               (!loads_[first.processor].has_room() || !own_[first.processor].empty())) {
        wait_in(own_[first.processor]);
        ++waiting_for_one_;
    } else {
        place_on_only_candidate(now);
    }
}

void Scheduler::on_new_rank(const Priority &priority, double rank) {
    shared_.set_rank(priority, rank);
    for (ReadyQueue &queue : own_) {
        queue.set_rank(priority, rank);
    }
}

void Scheduler::dispatch(Clock::time_point now) {
    if (waiting_for_one_ != 0) {
        drain_own_queues(now);
    }
    if (std::exchange(must_scan_shared_, false) && !shared_.empty()) {
        drain_shared_queue(now);
    }
}

/// Returns false if nothing is left to decide: the job has gone where the previous one of its kind
/// did, or the view has ended or postponed it.
bool Scheduler::repeat_or_find(JobId job, Clock::time_point now, std::span<const Seconds> held) {
    auto placement = view_.repeat(job);
    if (!placement) {
        return choices_.find(job, held);
    }
    loads_.add(*placement, now);
    view_.launch(job, *placement);
    return false;
}

void Scheduler::wait_in(ReadyQueue &queue) {
    const JobView &job = choices_.job;
    queue.push(view_.begin_waiting(job.id, queue.size()),
               {job.id, job.candidates.front().rough_time});
}

/// For a job with one candidate: whether it has copies that slices could hide, and the device to
/// itself.
bool Scheduler::could_overlap_copies(Clock::time_point now) {
    const CandidateView &only = choices_.job.candidates.front();
    if (!only.discrete || !choices_.job.may_split || !own_[only.processor].empty() ||
        !shared_.empty()) {
        return false;
    }
    choices_.price(now);
    const policy::Option &option = choices_.options.front();
    return option.fetch.time + option.write_back.time + option.run.time > tuning::worth_slicing;
}

/// If the job could take any time at all, the host's cores time a small part of it first. Returns
/// whether they do.
bool Scheduler::probe(Clock::time_point now) {
    const JobView &job = choices_.job;
    const CandidateView &host = job.candidates.front();
    const policy::Option &option = choices_.options.front();
    const bool needed = job.may_split && splitter_.idle() && !host.discrete &&
                        (!host.timed || option.run.time > tuning::worth_slicing) &&
                        view_.cost_unknown() && view_.slice_times(0, option).min_fraction <= 0.25;
    if (needed) {
        splitter_.begin({.job = job.id, .groups = job.groups, .uncredited = true, .probe = 0}, now);
    }
    return needed;
}

void Scheduler::place_on_only_candidate(Clock::time_point now) {
    const JobView &job = choices_.job;
    choices_.price(now);
    if (!(job.more_candidates_possible && probe(now)) && prepare_or_postpone(0)) {
        place(0, now);
    }
}

void Scheduler::drain_own_queues(Clock::time_point now) {
    for (std::size_t processor = 0; processor < own_.size(); ++processor) {
        for (ReadyQueue &queue = own_[processor]; !queue.empty() && loads_[processor].has_room();) {
            const JobId job = queue.begin()->second.job;
            queue.erase(queue.begin());
            --waiting_for_one_;
            if (repeat_or_find(job, now)) {
                const bool has_choice = choices_.job.candidates.size() > 1;
                must_scan_shared_ = must_scan_shared_ || has_choice;
                has_choice ? wait_in(shared_) : place_on_only_candidate(now);
            }
        }
    }
}

void Scheduler::drain_shared_queue(Clock::time_point now) {
    held_.resize(own_.size());
    std::ranges::transform(own_, held_.begin(), &ReadyQueue::time);
    std::size_t passed = 0;
    for (auto next = shared_.begin(); next != shared_.end() && loads_.any_room();) {
        // A slow processor can still finish the last jobs before a fast one gets to them. Those
        // between are taken to be like the first.
        if (passed == tuning::lookahead &&
            shared_.size() > tuning::lookahead + tuning::lookbehind) {
            passed = shared_.size() - tuning::lookbehind;
            next = std::prev(shared_.end(), tuning::lookbehind);
            for (Seconds &time : held_) {
                time *= static_cast<double>(passed) / tuning::lookahead;
            }
        }
        // A job that waits alone may be split, and then needs all of its candidates.
        const auto held = shared_.size() > 1 ? std::span(held_) : std::span<Seconds>();
        if (!repeat_or_find(next->second.job, now, held) || choose(now)) {
            next = shared_.erase(next);
        } else {
            ++next;
            ++passed;
        }
    }
}

/// Whether the job should run in slices on that candidate, so that a device which is being looked
/// for or started can take a part.
bool Scheduler::leaves_room_to_join(std::size_t candidate) const {
    const JobView &job = choices_.job;
    return job.may_split && allows_split() && !job.candidates[candidate].discrete &&
           choices_.options[candidate].run.time >
               (job.discovering ? tuning::worth_discovery : choices_.longest_host_slice());
}

/// Returns false if the job must go on waiting: its best candidate has no room, or would be given
/// too much before the others are known.
bool Scheduler::choose(Clock::time_point now) {
    const JobView &job = choices_.job;
    choices_.price(now, held_);
    if (probe(now)) {
        return true;
    }
    const policy::Objective objective = choices_.objective(now);
    std::size_t best = choices_.compare(objective, allows_split());
    std::size_t chosen = policy::pick(choices_.options, choices_.estimates, best);
    if (shared_.size() > 1 && job.has_successors) {
        const std::size_t quicker = policy::spare_successors(objective, choices_.options, chosen);
        best = quicker != chosen ? quicker : best;
        chosen = quicker;
    }
    const bool whole = chosen < job.candidates.size();
    const auto slice_on_host = [&] {
        splitter_.begin({.job = job.id, .groups = job.groups, .uncredited = job.discovering}, now);
        return true;
    };
    if (whole && leaves_room_to_join(chosen)) {
        choices_.credit_losers(objective, chosen);
        return slice_on_host();
    }
    if (whole && !prepare_or_postpone(chosen)) {
        return true;
    }
    if (whole &&
        (!loads_[job.candidates[chosen].processor].has_room() ||
         (job.discovering && choices_.estimates[chosen].finish() - choices_.options[chosen].start >
                                 tuning::work_before_discovery))) {
        const policy::Option &option = choices_.options[chosen];
        held_[job.candidates[chosen].processor] +=
            std::max(option.run.time * option.occupancy, option.fetch.time);
        return false;
    }
    policy::note_choice(choices_.options, choices_.estimates, best, chosen);
    choices_.credit_losers(objective, chosen);
    if (whole && leaves_room_to_join(chosen)) {
        return slice_on_host(); // this very job has started a device
    }
    if (whole) {
        place(chosen, now);
        return true;
    }
    const policy::SplitPlan &plan = choices_.plans[chosen - job.candidates.size()];
    splitter_.begin({.job = job.id,
                     .groups = job.groups,
                     .on_one_device = plan.devices == 1,
                     .planned = plan.finish,
                     .history = view_.split_history(plan.devices == 1)},
                    now);
    return true;
}

/// Returns whether the candidate is ready. If not, the job waits until it has been prepared.
bool Scheduler::prepare_or_postpone(std::size_t candidate) {
    if (choices_.options[candidate].start == Seconds{} || view_.prepare(candidate)) {
        return true;
    }
    view_.postpone();
    return false;
}

void Scheduler::place(std::size_t candidate, Clock::time_point now) {
    const JobView &job = choices_.job;
    if (job.candidates[candidate].oversize) {
        splitter_.begin({.job = job.id, .groups = job.groups, .on_one_device = true}, now);
        return;
    }
    if (job.candidates[candidate].stages == CandidateView::Stages::ready) {
        view_.run_in_stages(candidate);
        return;
    }
    if (job.candidates[candidate].stages == CandidateView::Stages::wanted) {
        view_.prepare_stages(candidate);
    }
    const policy::Option &option = choices_.options[candidate];
    Placement placement{.candidate = candidate,
                        .processor = job.candidates[candidate].processor,
                        .delay = std::max(option.fetch.time, job.inputs_ready),
                        .run = option.run.time,
                        .occupancy = option.occupancy,
                        .option = &option};
    loads_.add(placement, now);
    view_.launch(job.id, placement);
}

} // namespace het::core::sched
