// SPDX-License-Identifier: MIT
#include "event_pool.hpp"

#include <mutex>
#include <utility>

namespace het::shim {

Event EventPool::record(Context context, Stream stream, bool timed) {
    constexpr unsigned disable_timing = 2;
    Event event = nullptr;
    {
        const std::scoped_lock lock(mutex_);
        if (auto &spare = spare_[{context, timed}]; !spare.empty()) {
            event = spare.back();
            spare.pop_back();
        }
    }
    if (event == nullptr) {
        const DriverCallGuard guard(context);
        if (driver.cuEventCreate(&event, timed ? 0 : disable_timing) != success) {
            return nullptr;
        }
    }
    if (driver.cuEventRecord(event, stream) != success) {
        put_back(context, std::exchange(event, nullptr), timed);
    }
    return event;
}

void EventPool::put_back(Context context, Event event, bool timed) {
    if (event != nullptr) {
        const std::scoped_lock lock(mutex_);
        spare_[{context, timed}].push_back(event);
    }
}

void EventPool::clear() {
    std::unique_lock lock(mutex_);
    const auto all = std::exchange(spare_, {});
    lock.unlock();
    for (const auto &[kind, events] : all) {
        const DriverCallGuard guard(kind.first);
        for (Event event : events) {
            driver.cuEventDestroy_v2(event);
        }
    }
}

} // namespace het::shim
