// SPDX-License-Identifier: MIT
// A section counts itself and then looks for a fork or an exit; those announce themselves and then
// read the counts. All of that is sequentially consistent, so one of the two sees the other.
#include "base/section.hpp"

#include "base/units.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

namespace het::core {
namespace {

using namespace std::chrono_literals;

/// How long sections of each kind are waited for.
constexpr std::array<Clock::duration, 3> patience{30s, 30s, 2s};
/// How long an exit lets pending jobs run, while all libraries are still whole.
constexpr auto drain_time = 500ms;
/// An exit that takes longer may be waiting for a thread of the program's that waits for a job.
constexpr auto hold_time = 2s;
constexpr unsigned most_exit_handlers = 256;

constinit std::array<std::atomic<unsigned>, 3> under_way{};
constinit std::atomic<unsigned> forks_waiting{0};
constinit std::atomic<Clock::time_point> held_until{};
constinit std::atomic<unsigned> exit_handlers{0};
constinit std::atomic<bool> exit_begun{false};

struct ThisThread {
    std::array<unsigned, 3> sections{};
    bool exits = false;
};
constinit thread_local ThisThread this_thread;

struct Hooks {
    std::mutex mutex; ///< protects the list; taken only in library sections and by exit()
    std::list<ExitHook::Calls> list;
};
/// Never destroyed: a context may outlive main().
constinit Hooks *hooks = nullptr;

void poll_while(Clock::time_point limit, const std::function<bool()> &condition) {
    while (condition() && Clock::now() < limit) {
        std::this_thread::sleep_for(200us);
    }
}

void await_others(Section::Kind kind, Clock::time_point since) {
    poll_while(since + patience.at(kind),
               [kind] { return under_way.at(kind) > this_thread.sections.at(kind); });
}

bool must_wait(Section::Kind kind, const ThisThread &self) {
    if (kind == Section::library && self.sections[kind] == 0 && forks_waiting != 0) {
        return true;
    }
    const Clock::time_point limit = held_until;
    return limit != Clock::time_point{} && !self.exits &&
           self.sections == decltype(self.sections){} && Clock::now() < limit;
}

void pause_sections() {
    const auto since = Clock::now();
    held_until = Clock::time_point::max();
    for (const auto kind : {Section::user, Section::command, Section::library}) {
        await_others(kind, since);
    }
    held_until = Clock::now() + hold_time;
}

void before_exit() {
    if (exit_handlers == 0 || exit_begun) {
        return;
    }
    const auto any_busy = [] {
        const std::unique_lock lock(hooks->mutex, std::try_to_lock);
        return !lock ||
               std::ranges::any_of(hooks->list, [](const auto &each) { return each.busy(); });
    };
    // A job that is being compiled gets its time afterwards.
    await_others(Section::library, Clock::now());
    poll_while(Clock::now() + drain_time, any_busy);
    if (exit_begun.exchange(true)) {
        return;
    }
    this_thread.exits = true;
    pause_sections();
    if (const std::unique_lock lock(hooks->mutex, std::try_to_lock); lock) {
        std::ranges::for_each(hooks->list, [](const auto &each) { each.paused(); });
    }
}

void before_fork() {
    ++forks_waiting;
    if (this_thread.sections[Section::library] == 0) {
        await_others(Section::library, Clock::now());
    }
}

void in_child() {
    std::ranges::copy(this_thread.sections, under_way.begin());
    forks_waiting = 0;
    new (hooks) Hooks; // the parent's contexts are never destroyed here
}

/// exit() destroys its caller's thread-local objects before anything else. Only the main thread has
/// one, since for another thread that can't be told from its own end.
struct MainThreadExit {
    ~MainThreadExit() { before_exit(); }
};

[[gnu::constructor]] void watch_process() {
    hooks = new Hooks;
    pthread_atfork(before_fork, [] { --forks_waiting; }, in_child);
    if (gettid() == getpid()) {
        thread_local const MainThreadExit on_exit;
    }
}

} // namespace

Section::Section(Kind kind) : kind_(kind) {
    ThisThread &self = this_thread;
    for (++under_way[kind]; must_wait(kind, self); ++under_way[kind]) {
        --under_way[kind];
        poll_while(Clock::time_point::max(), [&] { return must_wait(kind, self); });
    }
    ++self.sections[kind];
}

Section::~Section() {
    // For an exit() from another thread than the main one. Handlers run in reverse order, so this
    // one comes before the destructors of what has just been loaded.
    if (--this_thread.sections[kind_] == 0 && kind_ == library &&
        exit_handlers < most_exit_handlers && !exit_begun) {
        ++exit_handlers;
        std::atexit(before_exit);
    }
    --under_way[kind_];
}

bool exiting() { return exit_begun; }

ResumeDuringExit::ResumeDuringExit()
    : resumed_(exit_begun && this_thread.exits && held_until.exchange({}) != Clock::time_point{}) {}

ResumeDuringExit::~ResumeDuringExit() {
    if (resumed_) {
        pause_sections();
    }
}

ExitHook::ExitHook(Calls calls) {
    const Section section(Section::library);
    const std::scoped_lock lock(hooks->mutex);
    entry_ = hooks->list.insert(hooks->list.end(), std::move(calls));
}

ExitHook::~ExitHook() {
    const Section section(Section::library);
    const std::scoped_lock lock(hooks->mutex);
    hooks->list.erase(entry_);
}

} // namespace het::core
