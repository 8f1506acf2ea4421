// SPDX-License-Identifier: MIT
#include "runtime/offers.hpp"

#include "base/text.hpp"

namespace het::core {
namespace {

using policy::Direction;

constexpr Seconds typical_compile{0.15};
constexpr Seconds typical_library_load{0.02};
constexpr Seconds typical_measuring{0.3};

bool has_known_work(const Kernel &kernel) {
    return kernel.builtin != Builtin::none || kernel.declared;
}

/// What is left of a step that takes about `whole`. One that is late is still expected to go on.
Seconds left_of(Stage stage, Seconds whole, Clock::time_point since, Clock::time_point now) {
    if (stage == Stage::under_way) {
        return std::max<Seconds>(whole - (now - since), whole / 4);
    }
    return stage == Stage::over ? Seconds{} : whole;
}

Seconds start_time(const Offer &offer, bool has_rivals, Clock::time_point now) {
    const Route &route = offer.route();
    const bool pool = route.info().engine == "cpu";
    Seconds time = left_of(route.opening, route.profile.start, route.opening_since, now) +
                   left_of(offer.build->stage, pool ? typical_library_load : typical_compile,
                           offer.build->since, now);
    if (has_rivals && route.discrete() && route.measuring != Stage::over) {
        time += typical_measuring;
    }
    return time;
}

Failure lack_of_room(const Request &request, const Route &route) {
    std::uint64_t needed = 0;
    for (auto arg = request.args.begin(); arg != request.args.end(); ++arg) {
        if (arg->buffer && !arg->buffer->storage.has_mirror(route.arena.id) &&
            std::ranges::find(request.args.begin(), arg, arg->buffer, &Arg::buffer) == arg) {
            needed += arg->buffer->shape().bytes();
        }
    }
    const std::uint64_t capacity = route.info().memory_bytes;
    const std::uint64_t room = capacity - std::min<std::uint64_t>(capacity, route.arena.reserved);
    if (needed <= room) {
        return nullptr;
    }
    return to_failure({ENOMEM, "the job's buffers need {} more bytes, and {} of its {} are free",
                       needed, room, capacity});
}

void add(policy::Prediction &sum, const policy::Prediction &part, double times = 1) {
    sum.time += part.time * times;
    sum.least += part.least * times;
}

/// The part of a copy back to the host that a job's output is charged for.
double write_back_share(const Job &job, const Buffer &buffer) {
    if (job.successors.empty()) {
        return buffer.habits.write_back_share();
    }
    return job.successors.front().job->host_access ? 1 : 0;
}

} // namespace

void Offers::collect(const Job &job) {
    const Request &request = *job.request;
    offers.clear();
    refusals.clear();
    for (Processor &processor : topology_.processors()) {
        if (request.target != nullptr && request.target->processor != &processor) {
            continue;
        }
        for (Route *route : processor.routes) {
            if (request.target != nullptr && request.target->route != nullptr &&
                request.target->route != route) {
                continue;
            }
            KernelOnRoute &kernel = job.record->on(*route, *request.kernel);
            Build &build = kernel.builds[request.slice.group];
            auto error = kernel.refusal ? kernel.refusal : route->broken;
            error = error ? error : build.error;
            if (!error && route->discrete()) {
                error = lack_of_room(request, *route);
            }
            if (!error) {
                offers.push_back({&kernel, &build});
                break;
            }
            refusals.push_back({route, std::move(error)});
        }
    }
}

Error Offers::refusal(const Job &job) const {
    int code = ENOTSUP;
    std::string reasons;
    for (const auto &[route, error] : refusals) {
        code = code == ENOTSUP || error->code() == ENOEXEC ? error->code() : code;
        append_item(
            reasons,
            fmt::format("{}/{}: {}", route->processor->name, route->info().engine, error->what()),
            "\n");
    }
    return {code, "no device can run {}:\n{}", job.request->kernel->name, reasons};
}

Offers::Fetch Offers::fetch_of(const Arg &arg, const Slice &slice, Route &route) {
    Fetch fetch;
    if (!reads(arg.use)) {
        return fetch;
    }
    const auto add_copy = [&](Route &over, Direction direction, const Rect &rect) {
        const auto bytes = rect.area() * arg.buffer->shape().element_size;
        add(fetch.time, over.copy_time(direction, arg.buffer->storage.pinned(), bytes));
        fetch.bytes += bytes;
    };
    for (const Rect &rect : touched(arg, slice)) {
        for (const auto &gap : arg.buffer->validity.missing(rect, route.arena.id)) {
            if (gap.source != host_memory) {
                Route &source = topology_.owner(gap.source);
                add_copy(source, Direction::download, gap.rect);
                add(fetch.time, {source.profile.dispatch, source.profile.dispatch});
            }
            if (route.discrete()) {
                add_copy(route, Direction::upload, gap.rect);
            }
        }
    }
    return fetch;
}

void Offers::price_transfers(const Job &job, const Slice &slice, Route &route,
                             policy::Option &option) {
    for (const Arg &arg : job.request->args) {
        if (!arg.buffer) {
            continue;
        }
        const Fetch fetch = fetch_of(arg, slice, route);
        add(option.fetch, fetch.time);
        option.prepaid += std::min(fetch.time.time, arg.buffer->habits.saved(route.arena.id));
        option.bytes += fetch.bytes;
        if (const auto bytes = touched_bytes(arg, slice);
            route.discrete() && writes(arg.use) && bytes != 0) {
            const double share = write_back_share(job, *arg.buffer);
            add(option.write_back,
                route.copy_time(Direction::download, arg.buffer->storage.pinned(), bytes), share);
            add(option.write_back, {route.profile.dispatch, route.profile.dispatch}, share);
            option.bytes += static_cast<std::uint64_t>(share * static_cast<double>(bytes));
        }
    }
}

void Offers::save_regret(const Job &job, const Slice &slice, const Offer &offer, Seconds regret) {
    Seconds whole{};
    for (const Arg &arg : job.request->args) {
        whole += fetch_of(arg, slice, offer.route()).time.time;
    }
    for (const Arg &arg : job.request->args) {
        if (const Seconds part = fetch_of(arg, slice, offer.route()).time.time; part > Seconds{}) {
            arg.buffer->habits.save(offer.route().arena.id, regret * (part / whole));
        }
    }
}

/// Where the kernel's arithmetic isn't declared, the time that it took on one device says how much
/// there is, and so what to expect of the others.
policy::Work Offers::likely_work(const Request &request) const {
    policy::Work work = request.work;
    for (const Offer &offer : offers) {
        if (has_known_work(*request.kernel) || offer.kernel->history->empty()) {
            continue;
        }
        const policy::DeviceProfile &profile = offer.route().profile;
        const policy::Prior prior = profile.run_prior(request.work, false);
        const double size = request.work.size();
        const Seconds unexplained =
            offer.kernel->history->predict(size, prior).time - prior.at(size);
        work.flops = std::max(work.flops, unexplained.count() * profile.usable_flops(work));
    }
    return work;
}

void Offers::price(const Job &job, const Slice &slice, Clock::time_point now,
                   std::span<const Seconds> held, bool in_full) {
    const Request &request = *job.request;
    const double size = request.work.size() * request.fraction(slice);
    const bool has_rivals = offers.size() > 1;
    const policy::Work likely = has_rivals ? likely_work(request) : request.work;
    options.clear();
    for (const Offer &offer : offers) {
        Route &route = offer.route();
        const Processor &processor = *route.processor;
        const KernelOnRoute &kernel = *offer.kernel;
        const policy::Work &work = kernel.history->empty() ? likely : request.work;
        policy::Prior prior = route.profile.run_prior(work, has_known_work(*request.kernel));
        prior.seconds_per_size *= work.size() / request.work.size();

        policy::Option &option = options.emplace_back();
        option.start = start_time(offer, has_rivals, now);
        option.dispatch = route.profile.dispatch;
        option.run = kernel.history->predict(size, prior);
        if (kernel.history->empty()) {
            option.run.least =
                kernel.history->predict(size, route.profile.run_prior(request.work, false)).least;
        }
        option.occupancy = kernel.occupancy;
        option.energy = &processor.energy;
        if (!has_rivals && !route.discrete() && !in_full) {
            continue;
        }
        price_transfers(job, slice, route, option);
        const Seconds ahead = processor.index < held.size() ? held[processor.index] : Seconds{};
        option.queue = std::max<Seconds>(processor.load.wait(now, option.occupancy) + ahead,
                                         job.expected_finish - now);
        if (option.fetch.time > Seconds{} && route.discrete()) {
            option.link_queue = route.link(Direction::upload).wait(now);
        }
        if (const auto found = kernel.curiosity.find(policy::History::class_of(size));
            found != kernel.curiosity.end()) {
            option.curiosity = found->second;
        }
    }
}

} // namespace het::core
