// SPDX-License-Identifier: MIT
#include "runtime/scheduler.hpp"

namespace het::core {
namespace {

using policy::lookahead;
using policy::lookbehind;
using policy::slicing_margin;

/// A launch that is shorter than this is priced and timed only once in so many.
constexpr Seconds small_launch{40e-6};
constexpr unsigned repeats = 63;

/// Whether the job is over on one of the host's cores before any other device could start it.
bool is_quick_source(const Task &task, const Offer &offer, const policy::Option &option) {
    constexpr Seconds quick{5e-6};
    return task.kernel->opencl_only() && option.run.origin == HET_MEASURED &&
           option.run.time < quick && offer.route().processor->pool == 0 &&
           offer.route().info().engine == "cpu";
}

bool may_slice(const Job &job) {
    const Request &request = *job.request;
    // One that is kept to a device may still stream through it, unless the program has cut it up.
    const bool free =
        request.target == nullptr || (request.target->first_route()->discrete() && !job.internal &&
                                      request.slice.items() == volume(request.slice.range));
    return request.split_dim && free && job.due == never &&
           std::ranges::all_of(request.follows, [](const auto &op) { return op->done; });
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

policy::Machine Scheduler::machine_for(const Job &job) {
    const board::Snapshot &board = board_.snapshot();
    policy::Machine machine{job.request->weights.value_or(weights_.value_or(board.weights)),
                            topology_.machine_idle()};
    for (const Processor &processor : topology_.processors()) {
        machine.horizon = std::max(machine.horizon, processor.load.wait(now_));
    }
    if (job.due != never) {
        machine.deadline = job.due - now_;
    }
    return machine;
}

void Scheduler::dispatch(Jobs &ready, bool room) {
    if (ready.empty() && (!room || (queue_.empty() && sliced_.empty() && lined_up_ == 0))) {
        return;
    }
    follow_board(Clock::now());
    if (room) {
        std::erase_if(sliced_,
                      [&](Job *job) { return slicer_.advance(*job, machine_for(*job), now_); });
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
    if (offers_.offers.size() > 1 || may_stream(job)) {
        queue_.push(job);
        return;
    }
    // With nothing to choose, it skips the queue. But a discrete device has a line of its own, so
    // that it does the most urgent first and knows what it will need.
    const Offer &offer = offers_.offers.front();
    const Processor &processor = *offer.route().processor;
    if (Line &line = lines_[processor.index];
        offer.route().discrete() && (!processor.load.has_room() || !line.queue.empty())) {
        job.seconds =
            static_cast<float>(job.form->record->seconds_per_size * job.request->work.size());
        line.time += Seconds(job.seconds);
        line.queue.push(job);
        ++lined_up_;
        return;
    }
    give_to_the_only(job);
}

/// For a job with one offer: whether it has copies that slices could hide, and the device to
/// itself.
bool Scheduler::may_stream(const Job &job) {
    const Route &route = offers_.offers.front().route();
    if (!route.discrete() || !may_slice(job) || !lines_[route.processor->index].queue.empty() ||
        !queue_.empty()) {
        return false;
    }
    offers_.price(job, job.request->slice, now_, {});
    const policy::Option &option = offers_.options.front();
    return option.fetch.time + option.write_back.time + option.run.time > policy::worth_slicing;
}

/// Does as for the previous job of its form, if that was small and the data is still in place.
bool Scheduler::repeat(Job &job) {
    Form::Shortcut &shortcut = job.form->shortcut;
    if (shortcut.left == 0 || job.failure || (job.request && job.request->taken_back)) {
        return false;
    }
    const Route &route = *shortcut.kernel->route;
    const policy::Load &load = route.processor->load;
    bool fits = !route.broken && load.count() != 0 && load.has_room();
    job.form->each_rect(job, [&](const Buffer &buffer, const Rect &rect, Use use) {
        const Mirror *const mirror = buffer.storage.find_mirror(route.arena.id);
        fits = fits && mirror != nullptr && mirror->whole() != nullptr &&
               (!reads(use) || buffer.validity.holds(rect, route.arena.id));
    });
    if (!fits || refusal_by(*shortcut.program, expand(job))) {
        return false;
    }
    --shortcut.left;
    const Request &request = *job.request;
    Assignment assignment{.kernel = shortcut.kernel,
                          .program = shortcut.program,
                          .slice = request.slice,
                          .run = shortcut.run,
                          .args = request.args,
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
            offers_.offers.size() > 1 ? queue_.push(job) : give_to_the_only(job);
        }
    }
}

void Scheduler::give_to_the_only(Job &job) {
    offers_.price(job, job.request->slice, now_, {});
    if (!preparation_.discovered() && !job.request->kernel->cpu_only() && needs_probe(job)) {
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

/// Collects the job's offers. Returns false if it has set the job aside or ended it.
bool Scheduler::screen(Job &job) {
    if (job.failure || expand(job).slice.items() == 0) {
        commands_.seal(job);
        return false;
    }
    offers_.collect(job);
    if (waits_for_discovery(job) || (offers_.offers.size() > 1 && waits_for_profiles())) {
        parked_.push_back(&job);
        return false;
    }
    if (offers_.offers.empty() && job.request->sequence) {
        refused_sequences_.push_back(&job);
        return false;
    }
    if (offers_.offers.empty()) {
        job.failure = to_failure(offers_.refusal(job));
        commands_.seal(job);
        return false;
    }
    return true;
}

bool Scheduler::waits_for_discovery(const Job &job) {
    const Request &request = *job.request;
    if (preparation_.discovered() || (request.kernel->cpu_only() && !offers_.offers.empty())) {
        return false;
    }
    bool waits = offers_.offers.empty();
    if (!waits && request.target == nullptr) {
        offers_.price(job, request.slice, now_, {});
        const Seconds run = offers_.options.front().run.time;
        waits = run > worth_discovery || machine_for(job).weights.energy > 0;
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
    for (const Offer &offer : offers_.offers) {
        if (!offer.route().discrete() && offer.route().measuring != Stage::over) {
            preparation_.measure(offer.route());
            waits = waits || offer.route().measuring != Stage::over;
        }
    }
    return waits;
}

/// Whether the job could take any time at all, and the host's cores should try a little of it
/// first.
bool Scheduler::needs_probe(const Job &job) const {
    const Offer &host = offers_.offers.front();
    return may_slice(job) && sliced_.empty() && !host.route().discrete() &&
           job.request->work.items >= 4 * host.route().profile.lanes &&
           (!host.kernel->tried() || offers_.options.front().run.time > policy::worth_slicing) &&
           offers_.in_the_dark(job);
}

/// Estimates the priced options, and the plans for slices as further ones. Returns the cheapest.
std::size_t Scheduler::compare(const Job &job, const policy::Machine &machine) {
    auto &options = offers_.options;
    estimates_.resize(options.size());
    const std::size_t whole = policy::cheapest(machine, options, estimates_);
    // While other jobs wait, whole ones keep the devices busy for less.
    const bool worth = queue_.size() <= 1 && sliced_.empty() && may_slice(job) &&
                       estimates_[whole].transfer + estimates_[whole].run > policy::worth_slicing;
    plans_ = worth ? slicer_.plans(job, machine, now_) : std::vector<policy::Plan>();
    if (plans_.empty()) {
        return whole;
    }
    auto &records = job.form->record->splits[policy::History::class_of(job.request->work.size())];
    for (const policy::Plan &plan : plans_) {
        SplitRecord &record = records.at(plan.devices == 1 ? 0 : 1);
        // A first run may also allocate and pin its buffers, which says nothing against slices.
        const policy::Prediction bias = record.bias.samples(1) > 1
                                            ? record.bias.predict(1, {Seconds(1)})
                                            : policy::History().predict(1, {Seconds(1)});
        const Seconds time = plan.finish * slicing_margin;
        options.push_back({.run = {time * bias.time.count(), time * bias.least.count()},
                           .joules = plan.joules * slicing_margin,
                           .curiosity = &record.curiosity});
    }
    estimates_.resize(options.size());
    return policy::cheapest(machine, options, estimates_);
}

Scheduler::Result Scheduler::choose(Job &job) {
    offers_.price(job, job.request->slice, now_, held_);
    if (needs_probe(job)) {
        slice(job, nullptr);
        return Result::gone;
    }
    const policy::Machine machine = machine_for(job);
    std::size_t best = compare(job, machine);
    std::size_t chosen = policy::pick(offers_.options, estimates_, best);
    // In a queue, the options are only the offers.
    if (queue_.size() > 1 && !job.successors.empty()) {
        const std::size_t quicker = policy::spare_successors(machine, offers_.options, chosen);
        best = quicker != chosen ? quicker : best;
        chosen = quicker;
    }
    const bool whole = chosen < offers_.offers.size();
    if (whole && !ready_or_parked(job, chosen)) {
        return Result::gone;
    }
    if (whole && !offers_.offers[chosen].route().processor->load.has_room()) {
        const policy::Option &option = offers_.options[chosen];
        held_[offers_.offers[chosen].route().processor->index] +=
            std::max(option.run.time * option.occupancy, option.fetch.time);
        return Result::held;
    }
    policy::note_choice(offers_.options, estimates_, best, chosen);
    note_regrets(job, machine, chosen);
    if (whole) {
        assign(job, chosen);
    } else {
        slice(job, &plans_[chosen - offers_.offers.size()]);
    }
    return Result::gone;
}

bool Scheduler::ready_or_parked(Job &job, std::size_t index) {
    if (offers_.options[index].start == Seconds{} ||
        preparation_.prepare(offers_.offers[index], *job.request, offers_.offers.size() > 1)) {
        return true;
    }
    parked_.push_back(&job);
    return false;
}

/// Puts what the other devices have lost towards starting them, or towards moving the data there.
void Scheduler::note_regrets(const Job &job, const policy::Machine &machine, std::size_t chosen) {
    const Request &request = *job.request;
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        const Offer &offer = offers_.offers[index];
        const Seconds start = offers_.options[index].start;
        const policy::Estimate &estimate = estimates_[index];
        if (index != chosen && start > Seconds{}) {
            double &credit = offer.route().opening == Stage::over ? offer.build->credit
                                                                  : offer.route().start_credit;
            credit += estimate.regret;
            if (credit > policy::cost_of_delay(machine, start)) {
                preparation_.prepare(offer, request, true);
            }
        } else if (index != chosen && estimate.data_regret > Seconds{}) {
            offers_.save_regret(job, request.slice, offer, estimate.data_regret);
        }
    }
}

void Scheduler::assign(Job &job, std::size_t index) {
    const Request &request = *job.request;
    const Offer &offer = offers_.offers[index];
    const policy::Option &option = offers_.options[index];
    KernelRecord &record = *job.form->record;
    if (request.target == nullptr || record.favourite == nullptr) {
        record.seconds_per_size = option.run.time.count() / request.work.size();
    }
    if (request.target == nullptr) {
        record.favourite = &offer.route();
    }
    if (offer.oversize) {
        Slicer::begin_oversize(job);
        feed(job);
        return;
    }
    Assignment assignment{.kernel = offer.kernel,
                          .slice = request.slice,
                          .delay =
                              std::max<Seconds>(option.fetch.time, request.expected_finish - now_),
                          .run = option.run.time,
                          .occupancy = option.occupancy,
                          .args = request.args,
                          .has_choice = offers_.offers.size() > 1};
    assignment.program = preparation_.program_for(offer, request, assignment.slice);
    const bool small = offer.route().discrete() && option.run.origin == HET_MEASURED &&
                       option.run.time < small_launch && job.due == never && !request.sequence;
    job.form->shortcut = {small ? repeats : 0,    offer.kernel,    assignment.program,
                          assignment.slice.group, option.run.time, assignment.has_choice};
    if (Form &form = *job.form;
        form.quick_source == nullptr && is_quick_source(request, offer, option)) {
        form.quick_source = offer.kernel;
        form.program = static_cast<HostProgram *>(assignment.program);
        form.routes_seen = 0;
    }
    commands_.launch(job, assignment, now_);
    commands_.seal(job);
}

void Scheduler::slice(Job &job, const policy::Plan *plan) {
    Slicer::begin(job, plan, now_);
    feed(job);
}

void Scheduler::feed(Job &job) {
    if (!slicer_.advance(job, machine_for(job), now_)) {
        sliced_.push_back(&job);
    }
}

} // namespace het::core
