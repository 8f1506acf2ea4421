// SPDX-License-Identifier: MIT
#include "dispatcher.hpp"

#include <algorithm>

namespace het::devd {
namespace {

/// One client can then upload, compute, download and allocate at once.
constexpr unsigned worker_count = 4;

bool must_follow(const het_command &later, const het_command &earlier) {
    return later.context == earlier.context &&
           (later.queue == earlier.queue || later.op == HET_OP_CLOSE);
}

} // namespace

Dispatcher::Dispatcher() {
    for (unsigned i = 0; i < worker_count; ++i) {
        workers_.emplace_back([this](const std::stop_token &stop) { work(stop); });
    }
}

bool Dispatcher::post(const het_command &command, std::function<void()> run) {
    {
        const std::scoped_lock lock(mutex_);
        if (entries_.size() >= capacity) {
            return false;
        }
        entries_.push_back({command, std::move(run)});
    }
    changed_.notify_one();
    return true;
}

std::list<Dispatcher::Entry>::iterator Dispatcher::next() {
    auto entry = entries_.begin();
    const auto holds_it_up = [&](const Entry &earlier) {
        return must_follow(entry->command, earlier.command);
    };
    while (entry != entries_.end() &&
           (entry->started || std::any_of(entries_.begin(), entry, holds_it_up))) {
        ++entry;
    }
    return entry;
}

void Dispatcher::work(const std::stop_token &stop) {
    std::unique_lock lock(mutex_);
    auto entry = entries_.end();
    while (changed_.wait(lock, stop, [&] { return (entry = next()) != entries_.end(); }) &&
           !stop.stop_requested()) {
        entry->started = true;
        if (next() != entries_.end()) {
            changed_.notify_one();
        }
        lock.unlock();
        entry->run();
        lock.lock();
        entries_.erase(entry);
    }
}

} // namespace het::devd
