// SPDX-License-Identifier: MIT
#include "device/kernel_catalog.hpp"

#include "source/compiler.hpp"

namespace het::core {
namespace {

/// By the range's dimensions. The first is what a job starts with.
constexpr std::array<std::array<Extent, 4>, 3> group_sizes{{
    {{{256, 1, 1}, {64, 1, 1}, {1024, 1, 1}, {128, 1, 1}}},
    {{{32, 8, 1}, {128, 1, 1}, {16, 8, 1}, {64, 8, 1}}},
    {{{32, 4, 2}, {128, 1, 1}, {32, 4, 1}, {16, 4, 2}}},
}};

/// Each trial of a group size takes a compilation, which this much running makes small.
constexpr Seconds busy_for_a_trial{0.5};
constexpr std::size_t samples_for_a_trial = 3;

} // namespace

KernelOnBackend::KernelOnBackend(DeviceBackend &on, const Kernel &kernel)
    : backend(&on), fingerprint(kernel.fingerprint), history(on.histories[fingerprint]),
      paces(on.histories[~fingerprint]) {
    try {
        if (const auto reason = kernel.fused ? std::nullopt : on.device->refusal(kernel)) {
            throw Error(ENOTSUP, "{}", *reason);
        }
        const bool float64 = (kernel.declared && kernel.declared->float64) ||
                             (kernel.opencl_only() && kernel.opencl->signature().float64);
        if (float64 && !on.info().float64) {
            throw Error(ENOTSUP, "the kernel needs float64, which the device lacks");
        }
    } catch (...) {
        refusal = to_failure(current_error());
    }
}

// NOLINTNEXTLINE(readability-make-member-function-const): it adds to the backend's histories
policy::History &KernelOnBackend::history_with(const Extent &group) {
    return backend->histories[fingerprint ^ (group[0] | (group[1] << 20U) | (group[2] << 40U))];
}

void KernelOnBackend::learn(const JobDesc &task, const Command &launch, Seconds elapsed) {
    const double size = task.work.size();
    if (launch.outcome.stalled &&
        excused.insert(policy::History::class_of(size * launch.fraction)).second) {
        return;
    }
    Seconds whole = elapsed;
    if (launch.fraction == 1) {
        occupancy = launch.outcome.occupancy;
        history.observe(size, elapsed);
    } else {
        // A slice that doesn't fill a GPU takes as long as one that does.
        const double least =
            backend->discrete() ? std::min(backend->profile.lanes / task.work.items, 1.0) : 0;
        const bool wide = !backend->discrete() && launch.outcome.occupancy > 0.5;
        const Seconds floor =
            std::min(wide ? host_slice_overhead : backend->profile.least_run, elapsed / 2);
        Seconds &longest = longest_slice[policy::History::class_of(size)];
        longest = std::max(longest, elapsed);
        whole = floor +
                ((elapsed - floor) * launch.outcome.occupancy / std::max(launch.fraction, least));
    }
    if (task.split_dim && (task.target == nullptr || launch.of_slice)) {
        paces.observe(size, whole);
    }
    if (task.open_group) {
        history_with(launch.slice.group).observe(size, whole);
    }
}

policy::Prediction KernelOnBackend::predict(double size, const policy::Prior &prior) const {
    if (paces.empty() || history.distance(size) <= paces.distance(size)) {
        return history.predict(size, prior);
    }
    auto prediction = paces.predict(size, prior);
    // A slice shares the machine with others, and a short one may be mostly overhead.
    double doubt = 0.25;
    if (const auto longest = longest_slice.find(policy::History::class_of(size));
        longest != longest_slice.end() && !backend->discrete()) {
        doubt = std::min(doubt + (2 * host_slice_overhead / longest->second), 0.9);
    }
    prediction.least = std::min(prediction.least, prediction.time * (1 - doubt));
    return prediction;
}

std::optional<Watts> KernelOnBackend::added_power() const {
    const auto found = backend->added_power.find(fingerprint);
    return found != backend->added_power.end() ? std::optional(found->second) : std::nullopt;
}

Extent KernelOnBackend::group_for(const JobDesc &task, const Slice &slice) {
    const double size = task.work.size();
    Extent best = slice.group;
    Seconds least = Seconds::max();
    Seconds needed{};
    for (const Extent &group : group_sizes.at(slice.dims - 1)) {
        const auto aligned = [&](unsigned dim) {
            return slice.begin[dim] % group[dim] == 0 &&
                   (slice.end[dim] % group[dim] == 0 || slice.end[dim] == slice.range[dim]);
        };
        if (!aligned(0) || !aligned(1) || !aligned(2) || builds[group].error) {
            continue;
        }
        const policy::History &times = history_with(group);
        if (times.samples(size) < samples_for_a_trial) {
            if (backend->busy[fingerprint] >= needed) {
                return group;
            }
        } else if (const Seconds time = times.predict(size, {}).time; time < least * 0.97) {
            least = time;
            best = group;
        }
        needed += busy_for_a_trial;
    }
    return best;
}

KernelOnBackend &KernelRecord::on(DeviceBackend &backend, const Kernel &kernel) {
    const auto found = std::ranges::find(backends, &backend, &KernelOnBackend::backend);
    return found != backends.end() ? *found : backends.emplace_back(backend, kernel);
}

KernelRecord &Catalog::record_of(const std::shared_ptr<const Kernel> &kernel) {
    KernelRecord &record = records_[kernel->fingerprint];
    const auto is_it = [&](const auto &user) {
        return !user.owner_before(kernel) && !kernel.owner_before(user);
    };
    if (kernel->has_source() && std::ranges::none_of(record.users, is_it)) {
        std::erase_if(record.users, std::mem_fn(&std::weak_ptr<const Kernel>::expired));
        record.users.push_back(kernel);
        std::erase(with_code_, &record);
        with_code_.push_back(&record);
        drop_unused_code();
    }
    return record;
}

void Catalog::drop_unused_code() {
    constexpr std::ptrdiff_t kept = 16;
    const auto drop_if_unused = [](KernelRecord *record) {
        if (!std::ranges::all_of(record->users, &std::weak_ptr<const Kernel>::expired)) {
            return false;
        }
        for (KernelOnBackend &each : record->backends) {
            // A device may take long to unload it, and the caller has the runtime's lock.
            const auto builds =
                std::make_shared<decltype(each.builds)>(std::exchange(each.builds, {}));
            each.accepted = {};
            if (each.backend->discrete() && each.backend->opening == Stage::over) {
                each.backend->builder.post([builds] { builds->clear(); });
            }
        }
        return true;
    };
    const auto recent = with_code_.end() - std::min(kept, std::ssize(with_code_));
    with_code_.erase(std::remove_if(with_code_.begin(), recent, drop_if_unused), recent);
}

policy::Prediction link_time(DeviceBackend &backend, std::size_t link, std::uint64_t bytes) {
    // Until it has been timed, a link to a peer is taken for one from pinned memory.
    const auto like =
        link == policy::peer_link ? policy::link_kind(policy::Direction::upload, true) : link;
    return backend.histories[link].predict(static_cast<double>(bytes),
                                           backend.profile.link_prior(like));
}

bool goes_through_host(Topology &topology, MemoryId from, MemoryId to) {
    return from != host_memory && to != host_memory &&
           !topology.owner(to).arena.device->reaches(*topology.owner(from).arena.device);
}

} // namespace het::core
