// SPDX-License-Identifier: MIT
// libhet's queue, on the simulated clock. Its devices are started and its predictions are exact, so
// nothing is tried out.
#include "policies/policies.hpp"
#include "policies/slices.hpp"

#include <set>

namespace het::sim {
namespace {

class Queue {
public:
    Queue(const Scenario &scenario, policy::Weights weights)
        : scenario_(scenario), workload_(scenario.workload), engine_(scenario),
          market_(scenario, engine_, weights), unissued_(workload_.size()),
          unfinished_(workload_.size()), issued_(workload_.size()), paths_(workload_.size()),
          lines_(scenario.platform.devices.size()), line_times_(lines_.size()) {
        for (Id job = workload_.size(); job-- > 0;) {
            for (const Id next : workload_.successors[job]) {
                ++unfinished_[next];
                paths_[job] = std::max(paths_[job], paths_[next]);
            }
            market_.collect(job);
            paths_[job] += std::ranges::min(market_.offers, {}, &Offer::time).time;
        }
        for (Id job = 0; job < workload_.size(); ++job) {
            unissued_[job] = unfinished_[job] + (workload_.jobs[job].release > Seconds{} ? 1 : 0);
            if (unissued_[job] == 0) {
                ready_.push_back(job);
            }
        }
    }

    Run run() && {
        dispatch();
        while (engine_.step()) {
            if (take_news()) {
                dispatch();
            }
        }
        return std::move(engine_).finish();
    }

private:
    /// By deadline, and then by the longest way to the end.
    using Line = std::set<std::tuple<Seconds, Seconds, Id>>;

    void join(Line &line, Id job) { line.emplace(workload_.jobs[job].due, -paths_[job], job); }

    void count_down(Id job) {
        if (--unissued_[job] == 0) {
            ready_.push_back(job);
        }
    }

    void issue(Id job) {
        if (!issued_[job]) {
            issued_[job] = true;
            std::ranges::for_each(workload_.successors[job], [&](Id next) { count_down(next); });
        }
    }

    bool take_news() {
        const auto &[released, finished, ran, returned] = engine_.news();
        std::ranges::for_each(released, [&](Id job) { count_down(job); });
        std::ranges::for_each(ran, [&](Id piece) { market_.ran(piece); });
        for (const Id job : finished) {
            issue(job);
            for (const Id next : workload_.successors[job]) {
                --unfinished_[next];
            }
        }
        if (sliced_ && !(ran.empty() && returned.empty())) {
            std::ranges::for_each(returned, [&](Id piece) { sliced_->returned(piece); });
            if (!sliced_->feed()) {
                sliced_.reset();
            }
        }
        return !ready_.empty() || !ran.empty();
    }

    [[nodiscard]] const model::Device &device_of(std::size_t offer) const {
        return scenario_.platform.devices[market_.offers[offer].device];
    }

    [[nodiscard]] bool may_slice(Id job) const {
        return workload_.task_of(job).divisible &&
               workload_.jobs[job].due.count() == model::unlimited && unfinished_[job] == 0 &&
               !sliced_;
    }

    void dispatch() {
        do {
            for (const Id job : std::exchange(ready_, {})) {
                admit(job);
            }
            drain_lines();
            drain();
        } while (!ready_.empty());
    }

    /// With nothing to choose, a job skips the queue.
    void admit(Id job) {
        market_.collect(job);
        const auto &[device, timing, time] = market_.offers.front();
        if (market_.offers.size() > 1 ||
            (may_slice(job) && device_of(0).memory != host_memory && queue_.empty())) {
            join(queue_, job);
        } else {
            join(lines_[device], job);
            line_times_[device] += time;
            ++lined_up_;
        }
    }

    void drain_lines() {
        for (Id device = 0; device < lines_.size() && lined_up_ != 0; ++device) {
            Line &line = lines_[device];
            const bool cores = scenario_.platform.devices[device].kind == model::Kind::cpu;
            while (!line.empty() && (cores || market_.has_room(device))) {
                const Id job = std::get<Id>(line.extract(line.begin()).value());
                --lined_up_;
                market_.collect(job);
                line_times_[device] =
                    line.empty() ? Seconds{} : line_times_[device] - market_.offers.front().time;
                market_.price(job);
                assign(job, compare(market_.objective(job)));
            }
        }
    }

    void drain() {
        held_ = line_times_;
        std::size_t passed = 0;
        for (auto next = queue_.begin(); next != queue_.end() && market_.any_room();) {
            if (passed == policy::lookahead &&
                queue_.size() > policy::lookahead + policy::lookbehind) {
                passed = queue_.size() - policy::lookbehind;
                next = std::prev(queue_.end(), policy::lookbehind);
                for (Seconds &time : held_) {
                    time *= static_cast<double>(passed) / policy::lookahead;
                }
            }
            if (choose(std::get<Id>(*next))) {
                next = queue_.erase(next);
            } else {
                ++next;
                ++passed;
            }
        }
    }

    std::size_t compare(const policy::Objective &objective) {
        estimates_.resize(market_.options.size());
        return policy::weigh(objective, market_.options, estimates_);
    }

    /// Returns whether slices beat the best `whole` option, and have been begun.
    bool slice(Id job, const policy::Objective &objective, std::size_t whole) {
        if (queue_.size() > 1 || !may_slice(job) ||
            estimates_[whole].transfer + estimates_[whole].run <= policy::worth_slicing) {
            return false;
        }
        Slices slices(scenario_, engine_, market_, job);
        const std::vector<policy::SplitPlan> plans = slices.plans();
        for (const policy::SplitPlan &plan : plans) {
            market_.options.push_back({.run = {plan.finish * policy::slicing_margin},
                                       .joules = plan.joules * policy::slicing_margin});
        }
        const std::size_t best = compare(objective);
        if (best < market_.offers.size()) {
            market_.options.resize(market_.offers.size());
            return false;
        }
        sliced_.emplace(std::move(slices)).begin(plans[best - market_.offers.size()]);
        return true;
    }

    /// Returns false if the job waits for a device that has no room.
    bool choose(Id job) {
        if (queue_.size() > 1) {
            market_.price_shortlist(job, held_);
        } else {
            market_.collect(job);
            market_.price(job, held_);
        }
        const policy::Objective objective = market_.objective(job);
        std::size_t best = compare(objective);
        if (queue_.size() > 1 && !workload_.successors[job].empty()) {
            best = policy::spare_successors(objective, market_.options, best);
        }
        if (slice(job, objective, best)) {
            return true;
        }
        if (const Id device = market_.offers[best].device; !market_.has_room(device)) {
            const policy::Option &option = market_.options[best];
            held_[device] += std::max(option.run.time * option.occupancy, option.fetch.time);
            return false;
        }
        assign(job, best);
        return true;
    }

    /// Behind any device but the cores, successors can queue up at once.
    void assign(Id job, std::size_t offer) {
        const Id device = market_.offers[offer].device;
        const policy::Estimate &estimate = estimates_[offer];
        const bool queues = device_of(offer).kind != model::Kind::cpu;
        engine_.place({job, device, estimate.state, queues});
        market_.book(device, std::max(market_.options[offer].fetch.time, market_.head_start(job)),
                     estimate.run, market_.options[offer].occupancy);
        if (queues) {
            market_.expect(job, device, estimate.run);
            issue(job);
        }
    }

    const Scenario &scenario_;
    const Workload &workload_;
    Engine engine_;
    Market market_;
    std::vector<Id> unissued_,
        unfinished_; ///< by job: its predecessors; the first also its release
    std::vector<bool> issued_;
    std::vector<Seconds> paths_;
    std::vector<Id> ready_;
    Line queue_;
    std::vector<Line> lines_; ///< by device: the jobs that only it can run
    std::size_t lined_up_ = 0;
    std::vector<Seconds> line_times_, held_;
    std::vector<policy::Estimate> estimates_;
    std::optional<Slices> sliced_;
};

} // namespace

Run run_queue(const Scenario &scenario, policy::Weights weights) {
    return Queue(scenario, weights).run();
}

} // namespace het::sim
