// SPDX-License-Identifier: MIT
#include "runtime/slicer.hpp"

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

unsigned dim_of(const Request &request) { return request.split_dim.value_or(0); }

double group_count(const Request &request) {
    return static_cast<double>(request.slice.groups(dim_of(request)));
}

Slice slice_of(const Request &request, Split::Run run) {
    return request.slice.cut(dim_of(request), run.first, run.last);
}

bool any_arg(const Request &request, bool (*test)(Use)) {
    return std::ranges::any_of(request.args,
                               [&](const Arg &arg) { return arg.buffer && test(arg.use); });
}

Split::Worker *find_worker(Split &split, const Route &route) {
    const auto found = std::ranges::find(split.workers, &route, &Split::Worker::route);
    return found != split.workers.end() ? &*found : nullptr;
}

Split::Worker &worker_on(Request &request, Route &route) {
    if (Split::Worker *known = find_worker(*request.split, route)) {
        return *known;
    }
    Split::Worker &worker =
        request.split->workers.emplace_back(Split::Worker{&route, request.args});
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

double flying_fraction(const Split::Worker &worker) {
    double sum = 0;
    for (const Split::Piece &piece : worker.flying) {
        sum += piece.launch->fraction;
    }
    return sum;
}

/// At most `groups` from the front of `run`: so few that several slices fit in the device at once.
std::uint64_t groups_that_fit(const Request &request, const Route &route, Split::Run run,
                              std::uint64_t groups) {
    const auto room = [&](std::uint64_t count) {
        return bytes_of(
            boxes_for(request, slice_of(request, {run.first, run.first + count}), route));
    };
    // Rounding may add half to a slice.
    const std::uint64_t least = std::min(room(1), route.arena.capacity);
    const std::uint64_t most = least + ((route.arena.capacity - least) / (pipeline_depth * 3 / 2));
    groups = std::min(groups, run.last - run.first);
    while (groups > 1 && room(groups) > most) {
        groups /= 2;
    }
    return groups;
}

/// Gives back the end of `run` until its slice fits the device, which rounding and alignment may
/// have undone. If not even one work-group does, the device gets no more of the job.
bool make_fit(Request &request, Route &route, Split::Run &run) {
    const std::uint64_t last = run.last;
    std::optional<Error> error;
    while (run.last > run.first &&
           (error = lack_of_room(boxes_for(request, slice_of(request, run), route), route.arena))) {
        run.last = run.first + ((run.last - run.first) / 2);
    }
    auto &rest = request.split->rest;
    if (!rest.empty() && rest.back().first == last) {
        rest.back().first = run.last;
    } else if (run.last != last) {
        rest.push_back({run.last, last});
    }
    if (error) {
        request.refusals.push_back({&route, to_failure(*error)});
    }
    return !error;
}

/// Whether one of the worker's pieces has been taken back, or will be. No new piece may be cut
/// until that one is back among the rest.
bool any_taken_back(const Split::Worker &worker) {
    return std::ranges::any_of(worker.flying, [](const auto &piece) {
        return piece.launch->done ? piece.launch->taken_back : piece.launch->lacks_block();
    });
}

/// Puts a piece of a lost device back to be run again, if that gives the same result.
bool run_again(Job &job, const Split::Piece &piece) {
    Request &request = *job.request;
    const bool host_overwritten = (!piece.downloads.empty() && !piece.launch->outcome.error) ||
                                  piece.launch->route->arena.spills != piece.spills;
    if (!piece.inputs_on_host ||
        (host_overwritten && any_arg(request, [](Use use) { return use == HET_UPDATE; }))) {
        return false;
    }
    for (const Arg &arg : request.args) {
        for (const Rect &rect :
             arg.use == HET_UPDATE ? touched(arg, piece.launch->slice) : Rects()) {
            arg.buffer->validity.written(rect, host_memory, nullptr);
        }
    }
    if (piece.launch->worked()) {
        std::ranges::find(*job.shares, piece.launch->route, &Share::route)->fraction -=
            piece.launch->fraction;
    }
    request.split->rest.push_back(piece.run);
    request.split->planned.reset();
    return true;
}

void review(Job &job, Split::Worker &worker, Clock::time_point now) {
    const Failure &lost = worker.route->broken;
    for (; !worker.flying.empty() && worker.flying.front().over(); worker.flying.pop_front()) {
        Split::Piece &piece = worker.flying.front();
        worker.since = now;
        if (piece.launch->taken_back) {
            job.request->split->rest.push_back(piece.run);
            job.request->split->planned.reset();
        } else if (const Failure error = piece.error(); error && !lost) {
            job.failure = job.failure ? job.failure : error;
        } else if (error || !piece.outputs_go_home) {
            worker.resident.push_back(std::move(piece));
        }
    }
    if (!lost || !worker.flying.empty()) {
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
    return launch->done && std::ranges::all_of(downloads, [](const auto &op) { return op->done; });
}

Failure Split::Piece::error() const {
    const auto failed = std::ranges::find_if(downloads, [](const auto &op) { return op->lost; });
    return launch->outcome.error || failed == downloads.end() ? launch->outcome.error
                                                              : (*failed)->outcome.error;
}

void Slicer::make_bids(const Job &job, double rest, Clock::time_point now) {
    const Request &request = *job.request;
    const double size = request.work.size();
    bids_.clear();
    for (std::size_t index = 0; index < offers_.offers.size(); ++index) {
        const Offer &offer = offers_.offers[index];
        const policy::Option &option = offers_.options[index];
        const policy::History &paces = offer.kernel->paces;
        policy::Bid &bid = bids_.emplace_back();
        bid.run = paces.samples(size) != 0 ? paces.predict(size, {}).time : option.run.time;
        bid.fetch = (option.fetch.time - option.shared_fetch) / rest;
        bid.write_back = option.write_back.time / rest;
        bid.joules = policy::energy_of(
            option, bid.run, static_cast<std::uint64_t>(static_cast<double>(option.bytes) / rest));
        bid.least = std::min(offer.route().profile.lanes / request.work.items, 1.0);
        bid.least = std::max(bid.least, 1 / group_count(request));
        bid.confidence = paces.confidence(size);
        const bool discrete = offer.route().discrete();
        bid.shortest = discrete ? shortest_discrete_slice : 3 * host_slice_overhead;
        bid.fixed = (discrete ? option.dispatch : host_slice_overhead) + option.shared_fetch;
        bid.ready = option.start + std::max(option.queue, option.link_queue);
        if (const auto *worker =
                request.split ? find_worker(*request.split, offer.route()) : nullptr;
            worker != nullptr && !worker->flying.empty()) {
            const Seconds held = bid.pace() * flying_fraction(*worker);
            bid.ready = std::max({bid.ready, held - Seconds(now - worker->since), held / 4});
        }
    }
}

std::vector<policy::Plan> Slicer::plans(const Job &job, const policy::Machine &machine,
                                        Clock::time_point now) {
    make_bids(job, 1, now);
    return policy::plans_for(machine, bids_);
}

void Slicer::begin(Job &job, const policy::Plan *plan, Clock::time_point now) {
    Request &request = *job.request;
    request.split = std::make_shared<Split>();
    Split &split = *request.split;
    split.rest = {{0, request.slice.groups(dim_of(request))}};
    split.began = now;
    if (plan != nullptr) {
        split.planned = plan->finish;
        split.on_one_device = plan->devices == 1;
    } else {
        split.probe = 0;
    }
}

void Slicer::begin_oversize(Job &job) {
    Request &request = *job.request;
    request.split = std::make_shared<Split>();
    request.split->rest = {{0, request.slice.groups(dim_of(request))}};
    request.split->on_one_device = true;
}

bool Slicer::advance(Job &job, const policy::Machine &machine, Clock::time_point now) {
    Split &split = *job.request->split;
    for (Split::Worker &worker : split.workers) {
        review(job, worker, now);
    }
    if (!job.failure && !split.rest.empty() &&
        std::ranges::none_of(split.workers, any_taken_back)) {
        feed(job, machine, now);
    }
    const bool flying =
        std::ranges::any_of(split.workers, [](const auto &each) { return !each.flying.empty(); });
    if (flying || (!job.failure && !split.rest.empty())) {
        return false;
    }
    conclude(job, now);
    return true;
}

void Slicer::feed(Job &job, const policy::Machine &machine, Clock::time_point now) {
    const Request &request = *job.request;
    std::size_t refusals = 0;
    do {
        refusals = request.refusals.size();
        offers_.collect(job);
        if (offers_.offers.empty()) {
            job.failure = to_failure(offers_.refusal(job));
            return;
        }
        if (request.split->probe && probe(job, now)) {
            return;
        }
        while (!request.split->rest.empty() && feed_one(job, machine, now)) {
        }
    } while (request.refusals.size() != refusals);
}

/// Returns whether the try goes on.
bool Slicer::probe(Job &job, Clock::time_point now) {
    Request &request = *job.request;
    Split &split = *request.split;
    const auto host = std::ranges::find_if(
        offers_.offers, [](const Offer &offer) { return !offer.route().discrete(); });
    const std::uint64_t last = std::exchange(split.probe, std::nullopt).value_or(0);
    if (host == offers_.offers.end()) {
        return false;
    }
    if (!preparation_.prepare(*host, request, false) ||
        !worker_on(request, host->route()).flying.empty()) {
        split.probe = last;
        return true;
    }
    const double size = request.work.size();
    policy::History &paces = host->kernel->paces;
    const Seconds each = paces.predict(size, {}).time / group_count(request);
    if (last != 0 && each * static_cast<double>(last) > telling_probe / 2) {
        return false;
    }
    const double first =
        std::ceil(group_count(request) * host->route().profile.lanes / request.work.items);
    split.probe =
        static_cast<std::uint64_t>(last == 0 ? first
                                             : std::min(static_cast<double>(last * probe_growth),
                                                        std::ceil(telling_probe / each)));
    offers_.price(job, slice_of(request, split.rest.back()), now, {}, true);
    make_bids(job, 1, now);
    paces.restart(size);
    hand_out(job, static_cast<std::size_t>(host - offers_.offers.begin()), *split.probe, now);
    return true;
}

/// Returns whether it handed out a slice.
bool Slicer::feed_one(Job &job, const policy::Machine &machine, Clock::time_point now) {
    Request &request = *job.request;
    Split &split = *request.split;
    const Slice next = slice_of(request, split.rest.back());
    double rest = 0;
    for (const Split::Run &run : split.rest) {
        rest += request.fraction(slice_of(request, run));
    }
    offers_.price(job, next, now, {}, true);
    make_bids(job, request.fraction(next), now);
    if (split.on_one_device) {
        // It stays with the device that it has begun on, however busy with the job that is.
        for (std::size_t index = 0; index < bids_.size(); ++index) {
            bids_[index].ready *=
                find_worker(split, offers_.offers[index].route()) != nullptr ? 0 : 1;
        }
    }
    const policy::Plan plan =
        (split.on_one_device ? policy::give_to_one : policy::share_out)(machine, bids_, rest);
    const bool looking =
        !preparation_.discovered() && !request.kernel->cpu_only() && plan.finish > worth_discovery;
    if (looking) {
        preparation_.discover();
    }

    // The device that holds fewest slices is served first, and of those the last: a discrete one
    // takes longest to get going.
    std::optional<std::size_t> hungriest;
    std::size_t fewest = pipeline_depth;
    for (auto index = offers_.offers.size(); index-- > 0;) {
        const Offer &offer = offers_.offers[index];
        if (plan.shares[index] <= 0) {
            continue;
        }
        if (!preparation_.prepare(offer, request,
                                  offers_.offers.size() > 1 && offer.route().discrete())) {
            split.planned.reset();
            continue;
        }
        const Split::Worker *const worker = find_worker(split, offer.route());
        const std::size_t held = worker != nullptr ? worker->flying.size() : 0;
        // A device that has yet to show its speed gets no second slice on trust.
        if (held < fewest && (held == 0 || (offer.route().discrete() && offer.kernel->tried()))) {
            hungriest = index;
            fewest = held;
        }
    }
    if (!hungriest) {
        return false;
    }
    double fraction = policy::next_slice(plan, bids_, *hungriest);
    fraction = looking ? std::min(fraction, worth_discovery / bids_[*hungriest].pace()) : fraction;
    return hand_out(job, *hungriest,
                    static_cast<std::uint64_t>(std::ceil(fraction * group_count(request))), now);
}

bool Slicer::hand_out(Job &job, std::size_t index, std::uint64_t groups, Clock::time_point now) {
    Request &request = *job.request;
    const Offer &offer = offers_.offers[index];
    const bool discrete = offer.route().discrete();

    if (offer.oversize) {
        groups = groups_that_fit(request, offer.route(), request.split->rest.back(), groups);
    }
    Split::Run run = cut_off(*request.split, groups, discrete, offer.oversize);
    if (offer.oversize && !make_fit(request, offer.route(), run)) {
        return false;
    }

    Slice slice = slice_of(request, run);
    const double fraction = request.fraction(slice);
    Split::Piece piece{.run = run,
                       .inputs_on_host = true,
                       .outputs_go_home = !discrete || !any_arg(request, reduces),
                       .spills = offer.route().arena.spills};
    std::vector<const Arg *> early;
    for (const Arg &arg : request.args) {
        if (!discrete || !arg.buffer || reduces(arg.use)) {
            continue;
        }
        for (const Rect &rect : reads(arg.use) ? touched(arg, slice) : Rects()) {
            piece.inputs_on_host &= arg.buffer->validity.missing(rect, host_memory).empty();
        }
        if (writes(arg.use)) {
            const auto [memory, share] = destination_of(job, arg, slice);
            if (offer.oversize || (memory == host_memory && share > 0.75)) {
                early.push_back(&arg);
            } else {
                piece.outputs_go_home = false;
            }
        }
    }

    Split::Worker &worker = worker_on(request, offer.route());
    Program *const program = preparation_.program_for(offer, request, slice);
    piece.launch = commands_.launch(job,
                                    {.kernel = offer.kernel,
                                     .program = program,
                                     .slice = slice,
                                     .delay = bids_[index].fetch * fraction,
                                     .run = bids_[index].run * fraction,
                                     .args = worker.args,
                                     .has_choice = offers_.offers.size() > 1},
                                    now);
    for (const Arg *arg : early) {
        commands_.write_back(*piece.launch, *arg, now, piece.downloads);
    }
    piece.launch->spares_a_core =
        !discrete && std::ranges::any_of(request.split->workers, [](const auto &each) {
            return each.route->discrete() && !each.flying.empty();
        });
    worker.since = worker.flying.empty() ? now : worker.since;
    worker.flying.push_back(std::move(piece));
    return true;
}

void Slicer::conclude(Job &job, Clock::time_point now) {
    const Request &request = *job.request;
    const Split &split = *request.split;
    for (std::size_t index = 0; index < request.args.size() && !job.failure; ++index) {
        const Arg &arg = request.args[index];
        if (!arg.buffer || !reduces(arg.use)) {
            continue;
        }
        std::vector<Buffer *> partials;
        for (const Split::Worker &worker : split.workers) {
            if (!worker.route->broken) {
                partials.push_back(worker.args[index].buffer.get());
            }
        }
        commands_.fold(job, arg, std::move(partials), now);
    }
    if (split.planned && !job.failure) {
        job.form->record->splits[policy::History::class_of(request.work.size())]
            .at(split.on_one_device ? 0 : 1)
            .bias.observe(1, Seconds((now - split.began) / *split.planned));
    }
    commands_.seal(job);
}

} // namespace het::core
