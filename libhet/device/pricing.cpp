// SPDX-License-Identifier: MIT
#include "device/pricing.hpp"

#include "base/text.hpp"
#include "memory/boxes.hpp"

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

Seconds start_time(const Candidate &candidate, const Kernel &kernel, bool has_choice,
                   Clock::time_point now) {
    const DeviceBackend &backend = candidate.backend();

    Seconds time = left_of(backend.opening, backend.profile.start, backend.opening_since, now) +
                   left_of(candidate.build->stage, typical_build(kernel, backend.info()),
                           candidate.build->since, now);
    if (has_choice && backend.discrete() && backend.measuring != Stage::over) {
        time += typical_measuring;
    }
    return time;
}

/// Sets `sliced` if only slices of the job fit.
Failure room_refusal(const JobDesc &task, DeviceBackend &backend, bool &sliced) {
    Arena &arena = backend.arena;
    arena.regrow();
    std::uint64_t most = 0;
    for (const Arg &arg : task.args) {
        most += arg.buffer ? arg.buffer->shape().bytes() + backend.info().alignment : 0;
    }
    if (most <= std::min(arena.capacity / 2, backend.info().largest_allocation)) {
        return nullptr;
    }
    auto error = lack_of_room(boxes_for(task, task.slice, backend), arena);
    sliced = error && task.split_dim;
    if (sliced) {
        const auto middle = task.slice.groups(*task.split_dim) / 2;
        error = lack_of_room(
            boxes_for(task, task.slice.cut(*task.split_dim, middle, middle + 1), backend), arena);
    }
    return error ? to_failure(*error) : nullptr;
}

/// Why a backend can't run the job, of all that is known before its memory is looked at.
Failure refusal_of(const JobDetail &detail, const KernelOnBackend &kernel, Build &build) {
    constexpr std::chrono::seconds until_retry(1);
    if (kernel.refusal || kernel.backend->broken) {
        return kernel.refusal ? kernel.refusal : kernel.backend->broken;
    }
    if (build.lacked_memory() && Clock::now() > build.since + until_retry) {
        build = {};
    }
    if (const auto known = std::ranges::find(detail.refusals, kernel.backend, &Refusal::backend);
        known != detail.refusals.end()) {
        return known->error;
    }
    return build.program ? refusal_by(*build.program, detail) : build.error;
}

/// Forgets the builds that lacked memory before the job was submitted. Returns whether there were
/// any.
bool retry_builds(const Job &job, std::span<const Refusal> refusals) {
    bool any = false;
    for (const Refusal &refusal : refusals) {
        Build &build = job.templ->record->on(*refusal.backend, *job.detail->kernel)
                           .builds[job.detail->slice.group];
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
    reader.templ->each_rect(reader, [&](const Buffer &buffer, const Rect &rect, Use use) {
        any = any || (&buffer == written.buffer.get() && reads(use) && overlap(rect, written.view));
    });
    return any;
}

/// Where a job that isn't placed yet is likely to run.
std::optional<MemoryId> likely_memory(const Job &job) {
    if (job.host_access) {
        return host_memory;
    }
    const DeviceBackend *backend = bound_backend(job.templ->pattern);
    backend = backend != nullptr ? backend : job.templ->record->favourite;
    return backend != nullptr ? std::optional(backend->arena.id) : std::nullopt;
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

std::vector<Box> boxes_for(const JobDesc &task, const Slice &slice, const DeviceBackend &backend) {
    return boxes_of(*task.kernel, task.args, slice, backend.info());
}

Failure refusal_by(const Program &program, const JobDesc &task) {
    if (!task.kernel->has_source()) {
        return nullptr;
    }
    ShortList<Binding> args;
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

void Pricing::collect(const Job &job) {
    JobDetail &detail = *job.detail;
    gather(job);
    // Before a job fails for lack of memory, each device's full capacity is tried once more.
    if (candidates.empty() && !detail.taken_back &&
        std::ranges::count_if(topology_.backends(), [](DeviceBackend &backend) {
            return backend.arena.regrow(true);
        }) != 0) {
        gather(job);
    }
    if (candidates.empty() && retry_builds(job, refusals)) {
        gather(job);
    }
    // Slices of columns take whole rows on a device, so a wide job may fit only by rows.
    if (candidates.empty() && !detail.split && detail.split_dim) {
        detail.split_dim = split_dimension(detail.args, detail.slice, 2);
        gather(job);
    }
    // Otherwise OpenCL C can be compiled to work on some columns alone, which is slower.
    const auto repitchable = [](const Arg &arg) {
        return !arg.buffer || (arg.inferred && arg.inferred->can_be_repitched);
    };
    if (candidates.empty() && !detail.split && detail.split_dim &&
        std::ranges::all_of(detail.args, repitchable)) {
        for (Arg &arg : detail.args) {
            arg.may_be_repitched = arg.buffer && arg.view.rows > 1;
        }
        gather(job);
    }
}

void Pricing::gather(const Job &job) {
    const JobDetail &detail = *job.detail;
    candidates.clear();
    refusals.clear();
    for (Processor &processor : topology_.processors()) {
        if (detail.target != nullptr && detail.target->processor != &processor) {
            continue;
        }
        for (DeviceBackend *backend : processor.backends) {
            const DeviceBackend *const named =
                detail.target != nullptr ? detail.target->backend : nullptr;
            if (named != nullptr ? named != backend
                                 : backend->only_if_named && detail.planned != backend) {
                continue;
            }
            KernelOnBackend &kernel = job.templ->record->on(*backend, *detail.kernel);
            Build &build = kernel.builds[detail.slice.group];
            Failure error = refusal_of(detail, kernel, build);
            bool oversize = false;
            if (!error && backend->discrete()) {
                error = room_refusal(detail, *backend, oversize);
            }
            if (!error) {
                candidates.push_back({&kernel, &build, oversize});
                break;
            }
            refusals.push_back({backend, std::move(error)});
        }
    }
    const auto planned = [&](const Candidate &candidate) {
        return &candidate.backend() == detail.planned;
    };
    if (detail.planned != nullptr && std::ranges::any_of(candidates, planned)) {
        std::erase_if(candidates, std::not_fn(planned));
    }
}

Error Pricing::refusal(const Job &job) const {
    int code = ENOTSUP;
    std::string reasons;
    for (const auto &[backend, error] : refusals) {
        code = code == ENOTSUP || error->code() == ENOEXEC ? error->code() : code;
        append_item(reasons,
                    fmt::format("{}/{}: {}", backend->processor->name, backend->info().engine,
                                error->what()),
                    "\n");
    }
    return {code, "no device can run {}:\n{}{}", job.detail->kernel->name, reasons,
            topology_.left_out};
}

Destination destination_of(const Job &job, const Arg &arg, const Slice &slice) {
    constexpr std::size_t successors_to_ask = 4;
    for (const Edge &edge : job.successors | std::views::take(successors_to_ask)) {
        if (Job &next = edge.job(); reads_from(next, arg)) {
            const auto memory = likely_memory(next);
            // A consumer that is free to follow the data may do so, and then there is no copy.
            const bool free = !next.host_access && bound_backend(next.templ->pattern) == nullptr &&
                              !next.templ->pattern.kernel->cpu_only();
            const double share = free ? 0.5 : 1;
            return {memory.value_or(host_memory), memory ? share : 0};
        }
    }
    const auto elements = touched_bytes(arg, slice) / arg.buffer->shape().element_size;
    return {host_memory,
            elements != 0 ? arg.buffer->stats.write_back_share(arg.buffer->fraction(elements)) : 0};
}

void Pricing::add_move(Move &sum, const Buffer &buffer, std::uint64_t bytes, MemoryId from,
                       MemoryId to) {
    if (goes_through_host(topology_, from, to)) {
        add_move(sum, buffer, bytes, std::exchange(from, host_memory), host_memory);
    }
    const bool down = to == host_memory;
    DeviceBackend &backend = topology_.owner(down ? from : to);
    const auto link =
        policy::link_kind(down ? Direction::download : Direction::upload, buffer.storage.pinned());
    add(sum.time,
        link_time(backend, down || from == host_memory ? link : policy::peer_link, bytes));
    if (down) {
        add(sum.time,
            {backend.profile.dispatch, backend.profile.dispatch}); // the host must notice its end
    }
    sum.bytes += bytes;
}

Pricing::Move Pricing::fetch_of(const Arg &arg, const Slice &slice, const DeviceBackend &backend) {
    Move fetch;
    for (const Rect &rect : reads(arg.use) ? touched(arg, slice) : Rects()) {
        for (const auto &gap : arg.buffer->validity.missing(rect, backend.arena.id)) {
            add_move(fetch, *arg.buffer, gap.rect.area() * arg.buffer->shape().element_size,
                     gap.source, backend.arena.id);
        }
    }
    return fetch;
}

void Pricing::price_transfers(const Job &job, const Slice &slice, const DeviceBackend &backend,
                              policy::Option &option) {
    const JobDetail &detail = *job.detail;
    for (const Arg &arg : detail.args) {
        // Slices reduce into small copies of their own.
        if (!arg.buffer || (detail.split && reduces(arg.use))) {
            continue;
        }
        const Move fetch = fetch_of(arg, slice, backend);
        add(option.fetch, fetch.time);
        if (!detail.split_dim || !follows(arg, *detail.split_dim)) {
            option.shared_fetch += fetch.time.time;
        }
        option.prepaid += std::min(fetch.time.time, arg.buffer->stats.saved(backend.arena.id));
        option.bytes += fetch.bytes;
        if (!writes(arg.use)) {
            continue;
        }
        if (const auto [memory, share] = destination_of(job, arg, slice);
            memory != backend.arena.id && share > 0) {
            Move back;
            add_move(back, *arg.buffer, std::max<std::uint64_t>(touched_bytes(arg, slice), 1),
                     backend.arena.id, memory);
            add(option.write_back, back.time, share);
            option.bytes += static_cast<std::uint64_t>(share * static_cast<double>(back.bytes));
        }
    }
}

void Pricing::save_regret(const Job &job, const Slice &slice, const Candidate &candidate,
                          Seconds regret) {
    Seconds whole{};
    for (const Arg &arg : job.detail->args) {
        whole += fetch_of(arg, slice, candidate.backend()).time.time;
    }
    for (const Arg &arg : job.detail->args) {
        if (const Seconds part = fetch_of(arg, slice, candidate.backend()).time.time;
            part > Seconds{}) {
            arg.buffer->stats.save(candidate.backend().arena.id, regret * (part / whole));
        }
    }
}

policy::Prediction Pricing::predict_run(const Job &job, const Candidate &candidate) const {
    const JobDetail &detail = *job.detail;
    const double size = detail.work.size();
    const bool builtin = detail.kernel->builtin != Builtin::none;
    const KernelOnBackend &kernel = *candidate.kernel;
    const policy::DeviceProfile &profile = candidate.backend().profile;
    if (kernel.tried() || builtin) {
        return kernel.predict(size, profile.run_prior(detail.work, builtin));
    }
    const auto &traits = detail.kernel->declared ? detail.kernel->declared : detail.traits;
    policy::Work work = traits ? with_traits(detail.work, *traits) : detail.work;
    const auto time_on = [&](const policy::DeviceProfile &device) {
        return device.run_prior(work, false).at(work.size());
    };
    const Seconds least = time_on(profile);
    // What the kernel took on another device, beyond what is explained, is taken for arithmetic.
    for (const Candidate &other : candidates) {
        if (other.kernel->tried() && !(traits && traits->exact)) {
            const policy::DeviceProfile &there = other.backend().profile;
            const Seconds taken =
                other.kernel->predict(size, there.run_prior(detail.work, false)).time;
            work.flops +=
                std::max((taken - time_on(there)).count(), 0.0) * there.usable_flops(work);
        }
    }
    return {time_on(profile), least / 2, HET_MODELLED};
}

bool Pricing::cost_unknown(const Job &job) const {
    constexpr double near_octaves = 1.5;
    const JobDetail &detail = *job.detail;
    const double size = detail.work.size();
    return !has_known_work(*detail.kernel) &&
           std::ranges::all_of(candidates, [&](const Candidate &candidate) {
               const KernelOnBackend &kernel = *candidate.kernel;
               return std::min(kernel.history.distance(size), kernel.paces.distance(size)) >
                      near_octaves;
           });
}

void Pricing::price(const Job &job, const Slice &slice, Clock::time_point now,
                    std::span<const Seconds> held, bool in_full) {
    const JobDetail &detail = *job.detail;
    const bool has_choice = candidates.size() > 1;
    options.clear();
    for (const Candidate &candidate : candidates) {
        DeviceBackend &backend = candidate.backend();
        const Processor &processor = *backend.processor;
        KernelOnBackend &kernel = *candidate.kernel;
        policy::Option &option = options.emplace_back();
        option.start = start_time(candidate, *detail.kernel, has_choice, now);
        option.dispatch = backend.profile.dispatch;
        option.run = predict_run(job, candidate);
        option.occupancy = kernel.occupancy;
        option.energy = &processor.energy;
        if (!has_choice && !backend.discrete() && !in_full) {
            continue;
        }
        option.added_power = kernel.added_power();
        option.warms_up = !backend.discrete();
        option.exploration = &kernel.exploration[policy::History::class_of(detail.work.size())];
        price_transfers(job, slice, backend, option);
        const Seconds ahead = processor.index < held.size() ? held[processor.index] : Seconds{};
        const Seconds placed = processor.load.wait(now, option.occupancy);
        const Seconds inputs = detail.expected_finish - now;
        option.queue = std::max(placed + ahead, inputs);
        option.held = option.queue - std::max(placed, inputs);
        if (processor.gate.joined()) {
            const Seconds work =
                processor.load.pending() + ahead + (option.run.time * detail.fraction(slice));
            option.queue += processor.gate.outlook(now).delay(work, option.occupancy);
        }
        if (option.fetch.time > Seconds{} && backend.discrete()) {
            option.link_queue = backend.link(Direction::upload).wait(now);
        }
    }
}

} // namespace het::core
