// SPDX-License-Identifier: MIT
#include "sched/splitter.hpp"

#include "base/reduction.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace het::core {
namespace {

using policy::pipeline_depth;
using policy::shortest_discrete_slice;

/// A try that takes this long is no longer mostly the waking of threads.
constexpr Seconds telling_probe = 2 * host_slice_overhead;
constexpr std::uint64_t probe_growth = 8;

unsigned dim_of(const JobDetail &detail) { return detail.split_dim.value_or(0); }

double group_count(const JobDetail &detail) {
    return static_cast<double>(detail.slice.groups(dim_of(detail)));
}

Slice slice_of(const JobDetail &detail, Split::Run run) {
    return detail.slice.cut(dim_of(detail), run.first, run.last);
}

bool any_arg(const JobDetail &detail, bool (*test)(Use)) {
    return std::ranges::any_of(detail.args,
                               [&](const Arg &arg) { return arg.buffer && test(arg.use); });
}

Split::Worker *find_worker(Split &split, const DeviceBackend &backend) {
    const auto found = std::ranges::find(split.workers, &backend, &Split::Worker::backend);
    return found != split.workers.end() ? &*found : nullptr;
}

Split::Worker &worker_on(JobDetail &detail, DeviceBackend &backend) {
    if (Split::Worker *known = find_worker(*detail.split, backend)) {
        return *known;
    }
    Split::Worker &worker =
        detail.split->workers.emplace_back(Split::Worker{&backend, detail.args});
    for (Arg &arg : worker.args) {
        if (!arg.buffer || !reduces(arg.use)) {
            continue;
        }
        const Shape shape = arg.buffer->shape();
        arg.buffer = std::make_shared<Buffer>(shape, nullptr, false);
        if (arg.use != HET_REDUCE_SUM) {
            fill_identity(shape.type, arg.use, arg.buffer->storage.host().address({}),
                          shape.whole().area());
            arg.buffer->validity.written(shape.whole(), host_memory, nullptr);
        }
    }
    return worker;
}

double fraction_in_flight(const Split::Worker &worker) {
    double sum = 0;
    for (const Split::Piece &piece : worker.in_flight) {
        sum += piece.launch->fraction;
    }
    return sum;
}

/// At most `groups` from the front of `run`: so few that several slices fit in the device at once.
std::uint64_t groups_that_fit(const JobDetail &detail, const DeviceBackend &backend, Split::Run run,
                              std::uint64_t groups) {
    const auto room = [&](std::uint64_t count) {
        return bytes_of(
            boxes_for(detail, slice_of(detail, {run.first, run.first + count}), backend));
    };
    // Rounding may add half to a slice.
    const std::uint64_t least = std::min(room(1), backend.arena.capacity);
    const std::uint64_t most =
        least + ((backend.arena.capacity - least) / (pipeline_depth * 3 / 2));
    groups = std::min(groups, run.last - run.first);
    while (groups > 1 && room(groups) > most) {
        groups /= 2;
    }
    return groups;
}

/// Gives back the end of `run` until its slice fits the device, which rounding and alignment may
/// have undone. If not even one work-group does, the device gets no more of the job.
bool make_fit(JobDetail &detail, DeviceBackend &backend, Split::Run &run) {
    const std::uint64_t last = run.last;
    std::optional<Error> error;
    while (
        run.last > run.first &&
        (error = lack_of_room(boxes_for(detail, slice_of(detail, run), backend), backend.arena))) {
        run.last = run.first + ((run.last - run.first) / 2);
    }
    auto &rest = detail.split->rest;
    if (!rest.empty() && rest.back().first == last) {
        rest.back().first = run.last;
    } else if (run.last != last) {
        rest.push_back({run.last, last});
    }
    if (error) {
        detail.refusals.push_back({&backend, to_failure(*error)});
    }
    return !error;
}

/// Whether one of the worker's pieces has been taken back, or will be. No new piece may be cut
/// until that one is back among the rest.
bool any_taken_back(const Split::Worker &worker) {
    return std::ranges::any_of(worker.in_flight, [](const auto &piece) {
        return piece.launch->done ? piece.launch->taken_back : piece.launch->lacks_block();
    });
}

/// Puts a piece of a lost device back to be run again, if that gives the same result.
bool run_again(Job &job, const Split::Piece &piece) {
    JobDetail &detail = *job.detail;
    const bool host_overwritten = (!piece.downloads.empty() && !piece.launch->outcome.error) ||
                                  piece.launch->backend->arena.spills != piece.spills;
    if (!piece.inputs_on_host ||
        (host_overwritten && any_arg(detail, [](Use use) { return use == HET_UPDATE; }))) {
        return false;
    }
    for (const Arg &arg : detail.args) {
        for (const Rect &rect :
             arg.use == HET_UPDATE ? touched(arg, piece.launch->slice) : Rects()) {
            arg.buffer->validity.written(rect, host_memory, nullptr);
        }
    }
    if (piece.launch->worked()) {
        std::ranges::find(*job.shares, piece.launch->backend, &Share::backend)->fraction -=
            piece.launch->fraction;
    }
    detail.split->rest.push_back(piece.run);
    detail.split->planned.reset();
    return true;
}

void review(Job &job, Split::Worker &worker, Clock::time_point now) {
    const Failure &lost = worker.backend->broken;
    for (; !worker.in_flight.empty() && worker.in_flight.front().over();
         worker.in_flight.pop_front()) {
        Split::Piece &piece = worker.in_flight.front();
        worker.since = now;
        if (piece.launch->taken_back) {
            job.detail->split->rest.push_back(piece.run);
            job.detail->split->planned.reset();
        } else if (const Failure error = piece.error(); error && !lost) {
            job.failure = job.failure ? job.failure : error;
        } else if (error || !piece.outputs_go_home) {
            worker.resident.push_back(std::move(piece));
        }
    }
    if (!lost || !worker.in_flight.empty()) {
        return;
    }
    for (const Split::Piece &piece : std::exchange(worker.resident, {})) {
        if (!job.failure && !run_again(job, piece)) {
            job.failure = lost;
        }
    }
}

/// Takes about `groups` of what is left: for a discrete device from the front, else from the back.
Split::Run cut_off(Split &split, std::uint64_t groups, bool discrete, bool oversize) {
    Split::Run &from = split.rest.back();
    // Cuts at round numbers keep vectors aligned and libraries' tiles whole.
    const std::uint64_t round =
        std::min<std::uint64_t>(std::bit_floor((groups / 2) | 1U), discrete ? 256 : 16);
    groups = std::max(groups, round);
    Split::Run run = from;
    if (oversize && groups == 1 && from.last - from.first > 1) {
        run.last = ++from.first;
    } else if (groups + round < from.last - from.first && discrete) {
        run.last = from.first = (from.first + groups + (round / 2)) / round * round;
    } else if (groups + round < from.last - from.first) {
        run.first = from.last = (from.last - groups) / round * round;
    } else {
        split.rest.pop_back();
    }
    return run;
}

} // namespace

bool Split::Piece::over() const {
    return launch->done &&
           std::ranges::all_of(downloads, [](const auto &command) { return command->done; });
}

Failure Split::Piece::error() const {
    const auto failed =
        std::ranges::find_if(downloads, [](const auto &command) { return command->lost; });
    return launch->outcome.error || failed == downloads.end() ? launch->outcome.error
                                                              : (*failed)->outcome.error;
}

void Splitter::price_slices(const Job &job, double rest, Clock::time_point now) {
    const JobDetail &detail = *job.detail;
    const double size = detail.work.size();
    costs_.clear();
    for (std::size_t index = 0; index < pricing_.candidates.size(); ++index) {
        const Candidate &candidate = pricing_.candidates[index];
        const policy::Option &option = pricing_.options[index];
        const policy::History &paces = candidate.kernel->paces;
        policy::SliceCost &cost = costs_.emplace_back();
        cost.run = paces.samples(size) != 0 ? paces.predict(size, {}).time : option.run.time;
        cost.fetch = (option.fetch.time - option.shared_fetch) / rest;
        cost.write_back = option.write_back.time / rest;
        cost.joules = policy::energy_of(
            option, cost.run, static_cast<std::uint64_t>(static_cast<double>(option.bytes) / rest));
        cost.least = std::min(candidate.backend().profile.lanes / detail.work.items, 1.0);
        cost.least = std::max(cost.least, 1 / group_count(detail));
        cost.confidence = paces.confidence(size);
        const bool discrete = candidate.backend().discrete();
        cost.shortest = discrete ? shortest_discrete_slice : 3 * host_slice_overhead;
        cost.fixed = (discrete ? option.dispatch : host_slice_overhead) + option.shared_fetch;
        cost.ready = option.start + std::max(option.queue, option.link_queue);
        if (const auto *worker =
                detail.split ? find_worker(*detail.split, candidate.backend()) : nullptr;
            worker != nullptr && !worker->in_flight.empty()) {
            const Seconds held = cost.pace() * fraction_in_flight(*worker);
            cost.ready = std::max({cost.ready, held - Seconds(now - worker->since), held / 4});
        }
    }
}

std::vector<policy::SplitPlan> Splitter::plans(const Job &job, const policy::Objective &objective,
                                               Clock::time_point now) {
    price_slices(job, 1, now);
    return policy::plans_for(objective, costs_);
}

void Splitter::begin(Job &job, const policy::SplitPlan *plan, Clock::time_point now) {
    JobDetail &detail = *job.detail;
    detail.split = std::make_shared<Split>();
    Split &split = *detail.split;
    split.rest = {{0, detail.slice.groups(dim_of(detail))}};
    split.began = now;
    if (plan != nullptr) {
        split.planned = plan->finish;
        split.on_one_device = plan->devices == 1;
    } else {
        split.probe = 0;
    }
}

void Splitter::begin_oversize(Job &job) {
    JobDetail &detail = *job.detail;
    detail.split = std::make_shared<Split>();
    detail.split->rest = {{0, detail.slice.groups(dim_of(detail))}};
    detail.split->on_one_device = true;
}

bool Splitter::advance(Job &job, const policy::Objective &objective, Clock::time_point now) {
    Split &split = *job.detail->split;
    for (Split::Worker &worker : split.workers) {
        review(job, worker, now);
    }
    if (!job.failure && !split.rest.empty() &&
        std::ranges::none_of(split.workers, any_taken_back)) {
        feed(job, objective, now);
    }
    const bool in_flight = std::ranges::any_of(
        split.workers, [](const auto &each) { return !each.in_flight.empty(); });
    if (in_flight || (!job.failure && !split.rest.empty())) {
        return false;
    }
    conclude(job, now);
    return true;
}

void Splitter::feed(Job &job, const policy::Objective &objective, Clock::time_point now) {
    const JobDetail &detail = *job.detail;
    std::size_t refusals = 0;
    do {
        refusals = detail.refusals.size();
        pricing_.collect(job);
        if (pricing_.candidates.empty()) {
            job.failure = to_failure(pricing_.refusal(job));
            return;
        }
        if (detail.split->probe && probe(job, now)) {
            return;
        }
        while (!detail.split->rest.empty() && feed_one(job, objective, now)) {
        }
    } while (detail.refusals.size() != refusals);
}

/// Returns whether the try goes on.
bool Splitter::probe(Job &job, Clock::time_point now) {
    JobDetail &detail = *job.detail;
    Split &split = *detail.split;
    const auto host = std::ranges::find_if(pricing_.candidates, [](const Candidate &candidate) {
        return !candidate.backend().discrete();
    });
    const std::uint64_t last = std::exchange(split.probe, std::nullopt).value_or(0);
    if (host == pricing_.candidates.end()) {
        return false;
    }
    if (!preparation_.prepare(*host, detail, false) ||
        !worker_on(detail, host->backend()).in_flight.empty()) {
        split.probe = last;
        return true;
    }
    const double size = detail.work.size();
    policy::History &paces = host->kernel->paces;
    const Seconds each = paces.predict(size, {}).time / group_count(detail);
    if (last != 0 && each * static_cast<double>(last) > telling_probe / 2) {
        return false;
    }
    const double first =
        std::ceil(group_count(detail) * host->backend().profile.lanes / detail.work.items);
    split.probe =
        static_cast<std::uint64_t>(last == 0 ? first
                                             : std::min(static_cast<double>(last * probe_growth),
                                                        std::ceil(telling_probe / each)));
    pricing_.price(job, slice_of(detail, split.rest.back()), now, {}, true);
    price_slices(job, 1, now);
    paces.restart(size);
    hand_out(job, static_cast<std::size_t>(host - pricing_.candidates.begin()), *split.probe, now);
    return true;
}

/// Returns whether it handed out a slice.
bool Splitter::feed_one(Job &job, const policy::Objective &objective, Clock::time_point now) {
    JobDetail &detail = *job.detail;
    Split &split = *detail.split;
    const Slice next = slice_of(detail, split.rest.back());
    double rest = 0;
    for (const Split::Run &run : split.rest) {
        rest += detail.fraction(slice_of(detail, run));
    }
    pricing_.price(job, next, now, {}, true);
    price_slices(job, detail.fraction(next), now);
    if (split.on_one_device) {
        // It stays with the device that it has begun on, however busy with the job that is.
        for (std::size_t index = 0; index < costs_.size(); ++index) {
            costs_[index].ready *=
                find_worker(split, pricing_.candidates[index].backend()) != nullptr ? 0 : 1;
        }
    }
    const policy::SplitPlan plan =
        (split.on_one_device ? policy::give_to_one : policy::share_out)(objective, costs_, rest);
    const bool looking =
        !preparation_.discovered() && !detail.kernel->cpu_only() && plan.finish > worth_discovery;
    if (looking) {
        preparation_.discover();
    }

    // The device that holds fewest slices is served first, and of those the last: a discrete one
    // takes longest to get going.
    std::optional<std::size_t> hungriest;
    std::size_t fewest = pipeline_depth;
    for (auto index = pricing_.candidates.size(); index-- > 0;) {
        const Candidate &candidate = pricing_.candidates[index];
        if (plan.shares[index] <= 0) {
            continue;
        }
        if (!preparation_.prepare(candidate, detail,
                                  pricing_.candidates.size() > 1 &&
                                      candidate.backend().discrete())) {
            split.planned.reset();
            continue;
        }
        const Split::Worker *const worker = find_worker(split, candidate.backend());
        const std::size_t held = worker != nullptr ? worker->in_flight.size() : 0;
        // A device that has yet to show its speed gets no second slice on trust.
        if (held < fewest &&
            (held == 0 || (candidate.backend().discrete() && candidate.kernel->tried()))) {
            hungriest = index;
            fewest = held;
        }
    }
    if (!hungriest) {
        return false;
    }
    double fraction = policy::next_slice(plan, costs_, *hungriest);
    fraction = looking ? std::min(fraction, worth_discovery / costs_[*hungriest].pace()) : fraction;
    return hand_out(job, *hungriest,
                    static_cast<std::uint64_t>(std::ceil(fraction * group_count(detail))), now);
}

bool Splitter::hand_out(Job &job, std::size_t index, std::uint64_t groups, Clock::time_point now) {
    JobDetail &detail = *job.detail;
    const Candidate &candidate = pricing_.candidates[index];
    const bool discrete = candidate.backend().discrete();

    if (candidate.oversize) {
        groups = groups_that_fit(detail, candidate.backend(), detail.split->rest.back(), groups);
    }
    Split::Run run = cut_off(*detail.split, groups, discrete, candidate.oversize);
    if (candidate.oversize && !make_fit(detail, candidate.backend(), run)) {
        return false;
    }

    Slice slice = slice_of(detail, run);
    const double fraction = detail.fraction(slice);
    Split::Piece piece{.run = run,
                       .inputs_on_host = true,
                       .outputs_go_home = !discrete || !any_arg(detail, reduces),
                       .spills = candidate.backend().arena.spills};
    std::vector<const Arg *> early;
    for (const Arg &arg : detail.args) {
        if (!discrete || !arg.buffer || reduces(arg.use)) {
            continue;
        }
        for (const Rect &rect : reads(arg.use) ? touched(arg, slice) : Rects()) {
            piece.inputs_on_host &= arg.buffer->validity.missing(rect, host_memory).empty();
        }
        if (writes(arg.use)) {
            const auto [memory, share] = destination_of(job, arg, slice);
            if (candidate.oversize || (memory == host_memory && share > 0.75)) {
                early.push_back(&arg);
            } else {
                piece.outputs_go_home = false;
            }
        }
    }

    Split::Worker &worker = worker_on(detail, candidate.backend());
    Program *const program = preparation_.program_for(candidate, detail, slice);
    piece.launch = commands_.launch(job,
                                    {.kernel = candidate.kernel,
                                     .program = program,
                                     .slice = slice,
                                     .delay = costs_[index].fetch * fraction,
                                     .run = costs_[index].run * fraction,
                                     .args = worker.args,
                                     .has_choice = pricing_.candidates.size() > 1},
                                    now);
    for (const Arg *arg : early) {
        commands_.write_back(*piece.launch, *arg, now, piece.downloads);
    }
    piece.launch->spares_a_core =
        !discrete && std::ranges::any_of(detail.split->workers, [](const auto &each) {
            return each.backend->discrete() && !each.in_flight.empty();
        });
    worker.since = worker.in_flight.empty() ? now : worker.since;
    worker.in_flight.push_back(std::move(piece));
    return true;
}

void Splitter::conclude(Job &job, Clock::time_point now) {
    const JobDetail &detail = *job.detail;
    const Split &split = *detail.split;
    for (std::size_t index = 0; index < detail.args.size() && !job.failure; ++index) {
        const Arg &arg = detail.args[index];
        if (!arg.buffer || !reduces(arg.use)) {
            continue;
        }
        std::vector<Buffer *> partials;
        for (const Split::Worker &worker : split.workers) {
            if (!worker.backend->broken) {
                partials.push_back(worker.args[index].buffer.get());
            }
        }
        commands_.fold(job, arg, std::move(partials), now);
    }
    if (split.planned && !job.failure) {
        job.templ->record->splits[policy::History::class_of(detail.work.size())]
            .at(split.on_one_device ? 0 : 1)
            .bias.observe(1, Seconds((now - split.began) / *split.planned));
    }
    commands_.seal(job);
}

} // namespace het::core
