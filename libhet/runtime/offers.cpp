// SPDX-License-Identifier: MIT
#include "runtime/offers.hpp"

#include "base/text.hpp"
#include "graph/boxes.hpp"

#include <ranges>
#include <utility>

namespace het::core {
namespace {

using policy::Direction;

constexpr Seconds typical_compile{0.15};
constexpr Seconds typical_library_load{0.02};
constexpr Seconds typical_wrapping{1e-4}; ///< of a native variant, which is compiled already
constexpr Seconds typical_measuring{0.3};

/// What is left of a step that takes about `whole`. One that is late is still expected to go on.
Seconds left_of(Stage stage, Seconds whole, Clock::time_point since, Clock::time_point now) {
    if (stage == Stage::under_way) {
        return std::max<Seconds>(whole - (now - since), whole / 4);
    }
    return stage == Stage::over ? Seconds{} : whole;
}

Seconds typical_build(const Kernel &kernel, const DeviceInfo &device) {
    if (kernel.fused) {
        return typical_wrapping;
    }
    if (kernel.builtin == Builtin::none && (device.engine == "cuda" ? kernel.cuda : kernel.cpu) &&
        device.engine != "opencl") {
        return typical_wrapping;
    }
    return device.engine == "cpu" && !kernel.opencl ? typical_library_load : typical_compile;
}

Seconds start_time(const Offer &offer, const Kernel &kernel, bool has_choice,
                   Clock::time_point now) {
    const Route &route = offer.route();

    Seconds time =
        left_of(route.opening, route.profile.start, route.opening_since, now) +
        left_of(offer.build->stage, typical_build(kernel, route.info()), offer.build->since, now);
    if (has_choice && route.discrete() && route.measuring != Stage::over) {
        time += typical_measuring;
    }
    return time;
}

/// Sets `sliced` if only slices of the job fit.
Failure room_refusal(const Task &task, Route &route, bool &sliced) {
    Arena &arena = route.arena;
    arena.regrow();
    std::uint64_t most = 0;
    for (const Arg &arg : task.args) {
        most += arg.buffer ? arg.buffer->shape().bytes() + route.info().alignment : 0;
    }
    if (most <= std::min(arena.capacity / 2, route.info().largest_allocation)) {
        return nullptr;
    }
    auto error = lack_of_room(boxes_for(task, task.slice, route), arena);
    sliced = error && task.split_dim;
    if (sliced) {
        const auto middle = task.slice.groups(*task.split_dim) / 2;
        error = lack_of_room(
            boxes_for(task, task.slice.cut(*task.split_dim, middle, middle + 1), route), arena);
    }
    return error ? to_failure(*error) : nullptr;
}

/// Why a route can't run the job, of all that is known before its memory is looked at.
Failure refusal_of(const Request &request, const KernelOnRoute &kernel, Build &build) {
    constexpr std::chrono::seconds until_retry(1);
    if (kernel.refusal || kernel.route->broken) {
        return kernel.refusal ? kernel.refusal : kernel.route->broken;
    }
    if (build.lacked_memory() && Clock::now() > build.since + until_retry) {
        build = {};
    }
    if (const auto known = std::ranges::find(request.refusals, kernel.route, &Refusal::route);
        known != request.refusals.end()) {
        return known->error;
    }
    return build.program ? refusal_by(*build.program, request) : build.error;
}

/// Forgets the builds that lacked memory before the job was submitted. Returns whether there were
/// any.
bool retry_builds(const Job &job, std::span<const Refusal> refusals) {
    bool any = false;
    for (const Refusal &refusal : refusals) {
        Build &build = job.form->record->on(*refusal.route, *job.request->kernel)
                           .builds[job.request->slice.group];
        if (build.lacked_memory() && build.next_serial <= job.serial) {
            build = {};
            any = true;
        }
    }
    return any;
}

void add(policy::Prediction &sum, const policy::Prediction &part, double times = 1) {
    sum.time += part.time * times;
    sum.least += part.least * times;
}

bool reads_from(Job &reader, const Arg &written) {
    bool any = false;
    reader.form->each_rect(reader, [&](const Buffer &buffer, const Rect &rect, Use use) {
        any = any || (&buffer == written.buffer.get() && reads(use) && overlap(rect, written.view));
    });
    return any;
}

/// Where a job that isn't placed yet is likely to run.
std::optional<MemoryId> likely_memory(const Job &job) {
    if (job.host_access) {
        return host_memory;
    }
    const Route *route = bound_route(job.form->pattern);
    route = route != nullptr ? route : job.form->record->favourite;
    return route != nullptr ? std::optional(route->arena.id) : std::nullopt;
}

policy::Work with_traits(policy::Work work, const Traits &traits) {
    constexpr double flops_in_a_branch = 8;
    const double flops = std::max(traits.flops, 1.0);
    work.flops = work.items * flops;
    // More than the footprints' bytes are the same ones again, which caches serve about ten times
    // as fast.
    work.bytes = std::max(work.bytes, work.items * traits.bytes / 10);
    work.divergent =
        std::min(traits.branches * std::max(traits.nesting, 1U) * flops_in_a_branch / flops, 1.0);
    work.barriers = traits.barriers;
    work.atomics = work.items * traits.atomics;
    work.float64 = traits.float64;
    return work;
}

} // namespace

std::vector<Box> boxes_for(const Task &task, const Slice &slice, const Route &route) {
    return boxes_of(*task.kernel, task.args, slice, route.info());
}

Failure refusal_by(const Program &program, const Task &task) {
    if (!task.kernel->has_source()) {
        return nullptr;
    }
    Few<Binding> args;
    args.reserve(task.args.size());
    for (const Arg &arg : task.args) {
        args.emplace_back(arg.binding()).memory =
            arg.buffer ? &arg.buffer->storage.host() : nullptr;
    }
    try {
        program.validate({task.kernel.get(), task.slice, args});
        return nullptr;
    } catch (const Error &error) {
        return to_failure(error);
    }
}

void Offers::collect(const Job &job) {
    Request &request = *job.request;
    gather(job);
    // Before a job fails for lack of memory, each device's full capacity is tried once more.
    if (offers.empty() && !request.taken_back &&
        std::ranges::count_if(topology_.routes(),
                              [](Route &route) { return route.arena.regrow(true); }) != 0) {
        gather(job);
    }
    if (offers.empty() && retry_builds(job, refusals)) {
        gather(job);
    }
    // Slices of columns take whole rows on a device, so a wide job may fit only by rows.
    if (offers.empty() && !request.split && request.split_dim) {
        request.split_dim = split_dimension(request.args, request.slice, 2);
        gather(job);
    }
    // Otherwise OpenCL C can be compiled to work on some columns alone, which is slower.
    const auto repitchable = [](const Arg &arg) {
        return !arg.buffer || (arg.inferred && arg.inferred->can_be_repitched);
    };
    if (offers.empty() && !request.split && request.split_dim &&
        std::ranges::all_of(request.args, repitchable)) {
        for (Arg &arg : request.args) {
            arg.may_be_repitched = arg.buffer && arg.view.rows > 1;
        }
        gather(job);
    }
}

void Offers::gather(const Job &job) {
    const Request &request = *job.request;
    offers.clear();
    refusals.clear();
    for (Processor &processor : topology_.processors()) {
        if (request.target != nullptr && request.target->processor != &processor) {
            continue;
        }
        for (Route *route : processor.routes) {
            const Route *const named = request.target != nullptr ? request.target->route : nullptr;
            if (named != nullptr ? named != route
                                 : route->only_if_named && request.planned != route) {
                continue;
            }
            KernelOnRoute &kernel = job.form->record->on(*route, *request.kernel);
            Build &build = kernel.builds[request.slice.group];
            Failure error = refusal_of(request, kernel, build);
            bool oversize = false;
            if (!error && route->discrete()) {
                error = room_refusal(request, *route, oversize);
            }
            if (!error) {
                offers.push_back({&kernel, &build, oversize});
                break;
            }
            refusals.push_back({route, std::move(error)});
        }
    }
    const auto planned = [&](const Offer &offer) { return &offer.route() == request.planned; };
    if (request.planned != nullptr && std::ranges::any_of(offers, planned)) {
        std::erase_if(offers, std::not_fn(planned));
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
    return {code, "no device can run {}:\n{}{}", job.request->kernel->name, reasons,
            topology_.left_out};
}

Destination destination_of(const Job &job, const Arg &arg, const Slice &slice) {
    constexpr std::size_t successors_to_ask = 4;
    for (const Edge &edge : job.successors | std::views::take(successors_to_ask)) {
        if (Job &next = edge.job(); reads_from(next, arg)) {
            const auto memory = likely_memory(next);
            // A consumer that is free to follow the data may do so, and then there is no copy.
            const bool free = !next.host_access && bound_route(next.form->pattern) == nullptr &&
                              !next.form->pattern.kernel->cpu_only();
            const double share = free ? 0.5 : 1;
            return {memory.value_or(host_memory), memory ? share : 0};
        }
    }
    const auto elements = touched_bytes(arg, slice) / arg.buffer->shape().element_size;
    return {host_memory, elements != 0
                             ? arg.buffer->habits.write_back_share(arg.buffer->fraction(elements))
                             : 0};
}

void Offers::add_move(Move &sum, const Buffer &buffer, std::uint64_t bytes, MemoryId from,
                      MemoryId to) {
    if (goes_through_host(topology_, from, to)) {
        add_move(sum, buffer, bytes, std::exchange(from, host_memory), host_memory);
    }
    const bool down = to == host_memory;
    Route &route = topology_.owner(down ? from : to);
    const auto link =
        policy::link_kind(down ? Direction::download : Direction::upload, buffer.storage.pinned());
    add(sum.time, link_time(route, down || from == host_memory ? link : policy::peer_link, bytes));
    if (down) {
        add(sum.time,
            {route.profile.dispatch, route.profile.dispatch}); // the host must notice its end
    }
    sum.bytes += bytes;
}

Offers::Move Offers::fetch_of(const Arg &arg, const Slice &slice, const Route &route) {
    Move fetch;
    for (const Rect &rect : reads(arg.use) ? touched(arg, slice) : Rects()) {
        for (const auto &gap : arg.buffer->validity.missing(rect, route.arena.id)) {
            add_move(fetch, *arg.buffer, gap.rect.area() * arg.buffer->shape().element_size,
                     gap.source, route.arena.id);
        }
    }
    return fetch;
}

void Offers::price_transfers(const Job &job, const Slice &slice, const Route &route,
                             policy::Option &option) {
    const Request &request = *job.request;
    for (const Arg &arg : request.args) {
        // Slices reduce into small copies of their own.
        if (!arg.buffer || (request.split && reduces(arg.use))) {
            continue;
        }
        const Move fetch = fetch_of(arg, slice, route);
        add(option.fetch, fetch.time);
        if (!request.split_dim || !follows(arg, *request.split_dim)) {
            option.shared_fetch += fetch.time.time;
        }
        option.prepaid += std::min(fetch.time.time, arg.buffer->habits.saved(route.arena.id));
        option.bytes += fetch.bytes;
        if (!writes(arg.use)) {
            continue;
        }
        if (const auto [memory, share] = destination_of(job, arg, slice);
            memory != route.arena.id && share > 0) {
            Move back;
            add_move(back, *arg.buffer, std::max<std::uint64_t>(touched_bytes(arg, slice), 1),
                     route.arena.id, memory);
            add(option.write_back, back.time, share);
            option.bytes += static_cast<std::uint64_t>(share * static_cast<double>(back.bytes));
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

policy::Prediction Offers::predict_run(const Job &job, const Offer &offer) const {
    const Request &request = *job.request;
    const double size = request.work.size();
    const bool builtin = request.kernel->builtin != Builtin::none;
    const KernelOnRoute &kernel = *offer.kernel;
    const policy::DeviceProfile &profile = offer.route().profile;
    if (kernel.tried() || builtin) {
        return kernel.predict(size, profile.run_prior(request.work, builtin));
    }
    const auto &traits = request.kernel->declared ? request.kernel->declared : request.traits;
    policy::Work work = traits ? with_traits(request.work, *traits) : request.work;
    const auto time_on = [&](const policy::DeviceProfile &device) {
        return device.run_prior(work, false).at(work.size());
    };
    const Seconds least = time_on(profile);
    // What the kernel took on another device, beyond what is explained, is taken for arithmetic.
    for (const Offer &other : offers) {
        if (other.kernel->tried() && !(traits && traits->exact)) {
            const policy::DeviceProfile &there = other.route().profile;
            const Seconds taken =
                other.kernel->predict(size, there.run_prior(request.work, false)).time;
            work.flops +=
                std::max((taken - time_on(there)).count(), 0.0) * there.usable_flops(work);
        }
    }
    return {time_on(profile), least / 2, HET_MODELLED};
}

bool Offers::in_the_dark(const Job &job) const {
    constexpr double near_octaves = 1.5;
    const Request &request = *job.request;
    const double size = request.work.size();
    return !has_known_work(*request.kernel) && std::ranges::all_of(offers, [&](const Offer &offer) {
        const KernelOnRoute &kernel = *offer.kernel;
        return std::min(kernel.history.distance(size), kernel.paces.distance(size)) > near_octaves;
    });
}

void Offers::price(const Job &job, const Slice &slice, Clock::time_point now,
                   std::span<const Seconds> held, bool in_full) {
    const Request &request = *job.request;
    const bool has_choice = offers.size() > 1;
    options.clear();
    for (const Offer &offer : offers) {
        Route &route = offer.route();
        const Processor &processor = *route.processor;
        KernelOnRoute &kernel = *offer.kernel;
        policy::Option &option = options.emplace_back();
        option.start = start_time(offer, *request.kernel, has_choice, now);
        option.dispatch = route.profile.dispatch;
        option.run = predict_run(job, offer);
        option.occupancy = kernel.occupancy;
        option.energy = &processor.energy;
        if (!has_choice && !route.discrete() && !in_full) {
            continue;
        }
        option.added_power = kernel.added_power();
        option.warms_up = !route.discrete();
        option.curiosity = &kernel.curiosity[policy::History::class_of(request.work.size())];
        price_transfers(job, slice, route, option);
        const Seconds ahead = processor.index < held.size() ? held[processor.index] : Seconds{};
        const Seconds placed = processor.load.wait(now, option.occupancy);
        const Seconds inputs = request.expected_finish - now;
        option.queue = std::max(placed + ahead, inputs);
        option.held = option.queue - std::max(placed, inputs);
        if (processor.gate.joined()) {
            const Seconds work =
                processor.load.pending() + ahead + (option.run.time * request.fraction(slice));
            option.queue += processor.gate.outlook(now).delay(work, option.occupancy);
        }
        if (option.fetch.time > Seconds{} && route.discrete()) {
            option.link_queue = route.link(Direction::upload).wait(now);
        }
    }
}

} // namespace het::core
