// SPDX-License-Identifier: MIT
#include "exec/device_queues.hpp"

#include <algorithm>

namespace het::core {

void DeviceQueues::start(DeviceBackend &backend) {
    const auto make = [&](const LeaseGate *gate) {
        return std::make_unique<DeviceQueue>(*backend.arena.device, dispatcher_, traced_, gate);
    };
    std::array queues{make(nullptr), make(&backend.processor->gate), make(nullptr)};
    const Locked locked(dispatcher_.lock);
    backend.arena.on_free = [uploads = queues.front().get()] { uploads->trim_later(); };
    for (const CommandKind kind : {Command::upload, Command::launch, Command::download}) {
        auto &queue = queues.at(static_cast<std::size_t>(kind));
        commands_.attach(backend.arena.id, kind, *queue);
        entries_.at(count_) = {std::move(queue), backend.info().polled};
        ++count_;
    }
}

void DeviceQueues::stop() {
    for (const Entry &entry : entries()) {
        entry.queue->stop();
    }
}

void DeviceQueues::on_leases_changed() {
    Transaction transaction(dispatcher_);
    for (const Entry &entry : entries()) {
        if (entry.queue->busy()) {
            transaction.deferred().to_wake.push_back(entry.queue.get());
        }
    }
    transaction.note_progress();
}

bool DeviceQueues::help() {
    for (const Entry &entry : entries()) {
        if (Deferred deferred; entry.polled && entry.queue->help(deferred)) {
            dispatcher_.run_deferred(deferred);
            return true;
        }
    }
    return false;
}

bool DeviceQueues::any_polled_busy() const {
    return std::ranges::any_of(entries(),
                               [](const Entry &each) { return each.polled && each.queue->busy(); });
}

} // namespace het::core
