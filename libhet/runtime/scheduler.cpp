// SPDX-License-Identifier: MIT
#include "runtime/scheduler.hpp"

#include "base/text.hpp"

namespace het::core {
namespace {

/// How many jobs may be passed over in search of one for a device that has room.
constexpr std::size_t lookahead = 16;

/// Loading the vendors' libraries takes longer than this, so less work can't gain from them.
constexpr Seconds worth_discovery{0.02};

/// Which part of the estimate does most to make `loser` dearer than `winner`.
std::string_view main_difference(const policy::Machine &machine, const Verdict &loser,
                                 const Verdict &winner) {
    const policy::Estimate &a = loser.estimate;
    const policy::Estimate &b = winner.estimate;
    const double per_second = machine.weights.time;
    const std::array<std::pair<double, std::string_view>, 4> parts{
        {{per_second * (a.run - b.run).count(), "it runs the kernel more slowly"},
         {per_second * (a.transfer - b.transfer).count(), "the data has to be moved"},
         {per_second * (a.wait - b.wait).count(),
          loser.option.start > winner.option.start ? "it has to be started" : "it is free later"},
         {machine.weights.energy * (a.joules - b.joules).value, "it takes more energy"}}};
    return std::ranges::max(parts).second;
}

} // namespace

void Scheduler::follow_board(Clock::time_point now, bool new_devices) {
    now_ = now;
    if (board_.refresh(now) || new_devices) {
        topology_.follow(board_.snapshot());
    }
}

policy::Machine Scheduler::machine_for(const Job &job) {
    const board::Snapshot &board = board_.snapshot();
    policy::Machine machine{job.request->weights.value_or(weights_.value_or(board.weights)),
                            board.machine_idle.value_or(policy::default_machine_idle)};
    for (const Processor &processor : topology_.processors()) {
        machine.horizon = std::max(machine.horizon, processor.load.wait(now_));
    }
    return machine;
}

void Scheduler::dispatch(Jobs &ready, bool room) {
    if (ready.empty() && (queue_.empty() || !room)) {
        return;
    }
    follow_board(Clock::now());
    room = room || queue_.size() < lookahead;
    for (const auto &job : ready) {
        admit(job);
    }
    ready.clear();
    if (room) {
        drain();
    }
}

void Scheduler::unpark(Jobs &ready) {
    ready.insert(ready.end(), parked_.begin(), parked_.end());
    parked_.clear();
}

void Scheduler::admit(const std::shared_ptr<Job> &job) {
    if (job->host_access) {
        commands_.fetch(job, now_);
        commands_.seal(job);
    } else if (consider(job, false) == Result::held) {
        queue_.push_back(job);
    }
}

void Scheduler::drain() {
    held_.assign(topology_.processors().size(), {});
    const auto any_room = [this] {
        return std::ranges::any_of(topology_.processors(),
                                   [](const Processor &each) { return each.load.has_room(); });
    };
    for (std::size_t next = 0; next < std::min(queue_.size(), lookahead) && any_room();) {
        if (consider(queue_[next], true) == Result::held) {
            ++next;
        } else {
            queue_.erase(queue_.begin() + static_cast<std::ptrdiff_t>(next));
        }
    }
    held_.clear();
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
            waits = true;
        }
    }
    return waits;
}

void Scheduler::prepare(const Job &job, const Offer &offer) {
    preparation_.build(offer, *job.request);
    if (offers_.offers.size() > 1) {
        preparation_.measure(offer.route());
    }
}

Scheduler::Result Scheduler::consider(const std::shared_ptr<Job> &job, bool may_choose) {
    const Request &request = *job->request;
    if (job->failure || request.slice.items() == 0) {
        commands_.seal(job);
        return Result::gone;
    }
    offers_.collect(*job);
    const bool choice = offers_.offers.size() > 1;
    if (waits_for_discovery(*job) || (choice && waits_for_profiles())) {
        parked_.push_back(job);
        return Result::gone;
    }
    if (offers_.offers.empty()) {
        job->failure = to_failure(offers_.refusal(*job));
        commands_.seal(job);
        return Result::gone;
    }
    if (choice && !may_choose) {
        return Result::held;
    }

    offers_.price(*job, request.slice, now_, held_);
    std::size_t index = 0;
    policy::Machine machine;
    if (choice) {
        machine = machine_for(*job);
        estimates_.resize(offers_.options.size());
        index = policy::pick(offers_.options, estimates_,
                             policy::cheapest(machine, offers_.options, estimates_));
    }
    const Offer &offer = offers_.offers[index];
    const policy::Option &option = offers_.options[index];
    if (option.start > Seconds{}) {
        prepare(*job, offer);
        if (!offer.build->program || (choice && offer.route().measuring != Stage::over)) {
            parked_.push_back(job);
            return Result::gone;
        }
    }
    if (choice) {
        const Processor &processor = *offer.route().processor;
        if (!processor.load.has_room()) {
            held_[processor.index] +=
                std::max(option.run.time * option.occupancy, option.fetch.time);
            return Result::held;
        }
        note_regrets(*job, machine, index);
    }
    assign(job, index);
    return Result::gone;
}

void Scheduler::note_regrets(const Job &job, const policy::Machine &machine, std::size_t chosen) {
    const Request &request = *job.request;
    const int size_class = policy::History::class_of(request.work.size());
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        const Offer &offer = offers_.offers[index];
        const policy::Option &option = offers_.options[index];
        const policy::Estimate &estimate = estimates_[index];
        if (index == chosen) {
            offer.kernel->curiosity.erase(size_class);
        } else if (option.start > Seconds{}) {
            double &credit = offer.route().opening == Stage::over ? offer.build->credit
                                                                  : offer.route().start_credit;
            credit += estimate.regret;
            if (credit > policy::cost_of_delay(machine, option.start)) {
                prepare(job, offer);
            }
        } else {
            offer.kernel->curiosity[size_class] += estimate.regret;
            if (estimate.data_regret > Seconds{}) {
                offers_.save_regret(job, request.slice, offer, estimate.data_regret);
            }
        }
    }
}

void Scheduler::assign(const std::shared_ptr<Job> &job, std::size_t index) {
    const Offer &offer = offers_.offers[index];
    const policy::Option &option = offers_.options[index];
    commands_.launch(job,
                     {.kernel = offer.kernel,
                      .program = offer.build->program.get(),
                      .slice = job->request->slice,
                      .delay = std::max<Seconds>(option.fetch.time, job->expected_finish - now_),
                      .run = option.run.time,
                      .occupancy = option.occupancy},
                     now_);
    commands_.seal(job);
}

std::vector<std::pair<Offer, Seconds>> Scheduler::starts(const Job &job) {
    follow_board(Clock::now());
    offers_.collect(job);
    offers_.price(job, job.request->slice, now_, {});
    std::vector<std::pair<Offer, Seconds>> result;
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        result.emplace_back(offers_.offers[index], offers_.options[index].start);
    }
    return result;
}

std::vector<Verdict> Scheduler::explain(const Job &job,
                                        std::span<const std::pair<Offer, Seconds>> starts) {
    std::vector<Verdict> verdicts;
    for (const Processor &processor : topology_.processors()) {
        verdicts.push_back(
            {.route = processor.routes.front(), .energy_origin = processor.energy.origin});
    }
    follow_board(Clock::now());
    offers_.collect(job);
    for (const auto &[route, error] : offers_.refusals) {
        append_item(verdicts[route->processor->index].reason,
                    fmt::format("{}: {}", route->info().engine, error->what()), "; ");
    }
    for (Verdict &verdict : verdicts) {
        if (verdict.reason.empty()) {
            verdict.reason = "the job asks for another device";
        }
    }
    if (offers_.offers.empty()) {
        return verdicts;
    }

    offers_.price(job, job.request->slice, now_, {}, true);
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        for (const auto &[offer, start] : starts) {
            if (offer.build == offers_.offers[index].build) {
                offers_.options[index].start = start;
            }
        }
    }
    const policy::Machine machine = machine_for(job);
    estimates_.resize(offers_.options.size());
    const std::size_t best = policy::cheapest(machine, offers_.options, estimates_);
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        const Route &route = offers_.offers[index].route();
        verdicts[route.processor->index] = {&route,
                                            true,
                                            index == best,
                                            offers_.options[index],
                                            estimates_[index],
                                            route.processor->energy.origin};
    }
    const Verdict &winner = verdicts[offers_.offers[best].route().processor->index];
    for (Verdict &verdict : verdicts) {
        if (verdict.chosen) {
            verdict.reason = offers_.offers.size() > 1 ? "it has the lowest cost"
                                                       : "it is the only device that is eligible";
        } else if (verdict.eligible) {
            verdict.reason = fmt::format("it costs {:.3g} times as much as {}, mostly because {}",
                                         verdict.estimate.cost / winner.estimate.cost,
                                         winner.route->processor->name,
                                         main_difference(machine, verdict, winner));
        }
    }
    return verdicts;
}

} // namespace het::core
