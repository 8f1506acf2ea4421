// SPDX-License-Identifier: MIT
// The platform's state in this process, and the one lock that guards it.
#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace het::icd {

/// The process's one T. It is never destroyed, since programs call OpenCL from their destructors.
/// The child of a fork() gets a new one, in which none of the parent's handles are valid.
template <class T> T &per_process() {
    static std::atomic<T *> instance = nullptr;
    [[maybe_unused]] static const int forgotten_in_child =
        pthread_atfork(nullptr, nullptr, [] { instance = nullptr; });
    T *known = instance.load(std::memory_order_acquire);
    if (known == nullptr) {
        auto made = std::make_unique<T>();
        if (instance.compare_exchange_strong(known, made.get())) {
            known = made.release();
        }
    }
    return *known;
}

/// Each OpenCL call holds it, except while it waits, compiles or calls the program.
struct PlatformMutex : std::mutex {};

/// Gives up the platform's mutex for its lifetime.
class Unlocked {
public:
    Unlocked() { per_process<PlatformMutex>().unlock(); }
    Unlocked(const Unlocked &) = delete;
    Unlocked &operator=(const Unlocked &) = delete;
    ~Unlocked() { per_process<PlatformMutex>().lock(); }
};

/// Calls of the program's functions, which are made once the platform's mutex is free.
class DeferredCalls {
public:
    /// From any thread, with or without the platform's mutex.
    void add(std::function<void()> call);
    void run();

private:
    std::mutex mutex_; ///< guards calls_
    std::vector<std::function<void()>> calls_;
    std::atomic<bool> any_ = false;
};

} // namespace het::icd
