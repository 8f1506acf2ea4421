// SPDX-License-Identifier: MIT
#include "device/kernel_catalog.hpp"

#include "source/compiler.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace het::core {

KernelOnBackend::KernelOnBackend(DeviceBackend &on, const Kernel &kernel)
    : backend(&on), model(on.model, kernel.fingerprint) {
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

KernelOnBackend &KernelRecord::on(DeviceBackend &backend, const Kernel &kernel) {
    const auto found = std::ranges::find(backends, &backend, &KernelOnBackend::backend);
    return found != backends.end() ? *found : backends.emplace_back(backend, kernel);
}

Seconds KernelRecord::rough_time(const JobDesc &desc) const {
    constexpr double unknown_seconds_per_size = 1e-12;
    Seconds least = Seconds::max();
    for (const KernelOnBackend &each : backends) {
        const Seconds time = each.model.rough_time(desc.work.size());
        const bool allowed = desc.affinity
                                 ? desc.affinity->processor == each.backend->processor->index
                                 : desc.planned.value_or(each.backend->id) == each.backend->id;
        if (time > Seconds{} && allowed) {
            least = std::min(least, time);
        }
    }
    return least != Seconds::max() ? least : Seconds(unknown_seconds_per_size * desc.work.size());
}

KernelRecord &KernelCatalog::record_of(const std::shared_ptr<const Kernel> &kernel) {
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

void KernelCatalog::drop_unused_code() {
    constexpr std::ptrdiff_t kept = 16;
    const auto drop_if_unused = [](KernelRecord *record) {
        if (!std::ranges::all_of(record->users, &std::weak_ptr<const Kernel>::expired)) {
            return false;
        }
        for (KernelOnBackend &each : record->backends) {
            // A device may take long to unload it, and the caller has the context's lock.
            const auto builds =
                std::make_shared<decltype(each.builds)>(std::exchange(each.builds, {}));
            each.accepted = {};
            if (each.backend->discrete() && each.backend->opening == Stage::done) {
                each.backend->builder.post([builds] { builds->clear(); });
            }
        }
        return true;
    };
    const auto recent = with_code_.end() - std::min(kept, std::ssize(with_code_));
    with_code_.erase(std::remove_if(with_code_.begin(), recent, drop_if_unused), recent);
}

} // namespace het::core
