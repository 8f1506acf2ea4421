// SPDX-License-Identifier: MIT
#include "context/runtime.hpp"

#include "base/paths.hpp"

#include <chrono>
#include <utility>

namespace het::core {
namespace {

RuntimeOptions completed(RuntimeOptions options, Warnings &warnings) {
    options.engine_options.plugin_symbol = plugin_symbol;
    options.engine_options.plugin_dir = plugin_dir();
    numa::machine(); // read now, while a fork() waits for this thread
    return with_clusters(std::move(options), warnings);
}

} // namespace

Runtime::Runtime(RuntimeOptions given) : options(completed(std::move(given), warnings)) {
    board.refresh();
    leases.await_first_attempt();
    // The exit may come from a signal handler that has interrupted the lock's holder.
    const auto print_unseen = [this]() HET_ANALYSIS(no_thread_safety_analysis) {
        if (spin_until(std::chrono::milliseconds(10), [this] { return lock.mutex.try_lock(); })) {
            FailureLog failures = std::exchange(jobs.failures, {});
            lock.mutex.unlock();
            failures.print_unseen();
        }
    };
    exit_hook_.emplace(ExitHook::Calls{[this] { return events.pending() != 0; }, print_unseen});
}

Runtime::~Runtime() {
    const ResumeDuringExit resume;
    exit_hook_.reset();
    // Each step's threads may still need those of the later ones.
    discovery.closing = true;
    leases.stop();
    discovery.cancel();
    for (DeviceBackend &backend : topology.backends()) {
        backend.calibrator.stop();
    }
    discovery.thread.stop();
    for (DeviceBackend &backend : topology.backends()) {
        backend.builder.stop();
    }
    for (Processor &processor : topology.processors()) {
        processor.meter.stop();
    }
    profiles.stop();
    batch_executor.stop();
    queues.stop();
    pools.stop();
    jobs.failures.print_unseen();
}

void Runtime::close() {
    const ResumeDuringExit resume;
    waiter.wait_all();
    discovery.closing = true;
    profiles.save();
    observers.close();
    const Locked locked(lock);
    leases.describe(); // with the energy models as they have been fitted by now
}

} // namespace het::core
