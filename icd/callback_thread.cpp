// SPDX-License-Identifier: MIT
#include "callback_thread.hpp"

#include "process.hpp"

#include <csignal>
#include <utility>

namespace het::icd {

void CallbackThread::start() {
    if (thread_ != std::thread::id()) {
        return;
    }
    std::thread thread([this] { run(); });
    thread_ = thread.get_id();
    thread.detach();
}

void CallbackThread::add(std::function<void()> call) {
    calls_.push_back(std::move(call));
    ++added_;
    wake();
}

void CallbackThread::wake() {
    const std::scoped_lock lock(wake_mutex_);
    woken_ = true;
    wakes_.notify_one();
}

void CallbackThread::catch_up() {
    constexpr std::chrono::milliseconds patience(50);
    if (finished_ != added_ && std::this_thread::get_id() != thread_) {
        progress_.wait_for(per_process<PlatformMutex>(), patience,
                           [this, due = added_] { return finished_ >= due; });
    }
}

void CallbackThread::run() {
    // Signals that are sent to the process are for the program's own threads.
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
        sigdelset(&signals, fault);
    }
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
    pthread_setname_np(pthread_self(), "het-callbacks");
    for (;;) {
        {
            std::unique_lock lock(wake_mutex_);
            wakes_.wait(lock, [this] { return std::exchange(woken_, false); });
        }
        {
            const std::scoped_lock lock(per_process<PlatformMutex>());
            poll_();
            while (!calls_.empty()) {
                const auto call = std::move(calls_.front());
                calls_.pop_front();
                call();
                ++finished_;
                progress_.notify_all();
            }
        }
        per_process<DeferredCalls>().run();
    }
}

} // namespace het::icd
