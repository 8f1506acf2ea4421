// SPDX-License-Identifier: MIT
#include "reporter.hpp"

#include "base/thread.hpp"
#include "base/urgency.hpp"
#include "sharing/usage_probe.hpp"

#include <sys/prctl.h>

namespace het::shim {
namespace {

using namespace std::chrono_literals;

constexpr auto between_totals = 100ms;
constexpr auto idle_poll_interval = 500ms;
constexpr auto longest_stop = 200ms;

} // namespace

Reporter::Reporter(Pacer &pacer, core::board::Name name,
                   std::function<std::uint64_t()> memory_bytes)
    : pacer_(pacer), name_(name), memory_bytes_(std::move(memory_bytes)) {
    core::begin_tally(tally_);
    std::string_view("cuda").copy(tally_.kernel, sizeof tally_.kernel - 1);
}

bool Reporter::start() {
    if (std::uint32_t state = state_.load(std::memory_order_relaxed);
        state == unstarted && state_.compare_exchange_strong(state, running)) {
        try {
            core::start_thread("het-shim", [this] { work(); }).detach();
        } catch (const std::system_error &) {
            state_ = stopped; // at the limit of threads, the process goes ungoverned
        }
    }
    return state_.load(std::memory_order_relaxed) == running;
}

void Reporter::wake() {
    ++wakes_;
    core::wake_sleepers(wakes_);
}

void Reporter::stop() {
    if (state_.exchange(stopping) != running) {
        return;
    }
    wake();
    for (const auto limit = Clock::now() + longest_stop;
         state_ == stopping && Clock::now() < limit;) {
        core::sleep_on(state_, stopping, limit);
    }
}

void Reporter::show_totals() {
    const Pacer::Totals totals = pacer_.totals();
    if (!core::probe_attached() || std::exchange(shown_, totals) == totals) {
        return;
    }
    name_ = pacer_.gate.name().value_or(name_);
    std::copy_n(name_.begin(), sizeof tally_.device - 1, tally_.device);
    tally_.counters.jobs_completed = totals.launches;
    tally_.counters.busy_ns = static_cast<std::uint64_t>(totals.busy.count() * 1e9);
    core::show_to_probe(tally_);
}

void Reporter::work() {
    // The GPU stands idle for as long as this thread oversleeps.
    core::ask_for_short_slices();
    prctl(PR_SET_TIMERSLACK, 1000);
    Clock::time_point totals_due;
    for (bool last = false; !last;) {
        const std::uint32_t wakes = wakes_;
        last = state_ != running;
        const bool with_totals = last || Clock::now() >= totals_due;
        if (with_totals) {
            totals_due = Clock::now() + between_totals;
            pacer_.set_memory(memory_bytes_());
        }
        const Seconds pause = pacer_.update().value_or(idle_poll_interval);
        if (with_totals) {
            show_totals();
        }
        if (!last) {
            core::sleep_on(wakes_, wakes, Clock::now() + std::chrono::ceil<Clock::duration>(pause));
        }
    }
    state_ = stopped;
    core::wake_sleepers(state_);
}

} // namespace het::shim
