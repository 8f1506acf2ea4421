// SPDX-License-Identifier: MIT
// The one lock of a context, and the annotations with which Clang checks its use in `make lint`.
//
// The analysis can't tell that two classes refer to one mutex, so all annotations name the same
// capability, `context_lock`. A class that is only ever used under the lock needs none itself:
// those that also run without the lock mark their references to it with HET_GUARDED.
#pragma once

#include "base/mutex.hpp"

#ifdef __clang__
#define HET_ANALYSIS(attribute) __attribute__((attribute))
#else
#define HET_ANALYSIS(attribute)
#endif
#define HET_GUARDED HET_ANALYSIS(guarded_by(context_lock))
#define HET_LOCKED HET_ANALYSIS(requires_capability(context_lock))
#define HET_UNLOCKED HET_ANALYSIS(locks_excluded(context_lock))
#define HET_ACQUIRES HET_ANALYSIS(acquire_capability(context_lock))
#define HET_RELEASES HET_ANALYSIS(release_capability())

#include <condition_variable>
#include <functional>
#include <mutex>

namespace het::core {

struct HET_ANALYSIS(capability("mutex")) LockCapability {};
inline LockCapability context_lock;

struct ContextLock {
    /// It has its cache line to itself, since threads that spin on it would slow the holder's other
    /// writes.
    alignas(64) Mutex mutex;
    /// Notified when discovery, opening, compiling or calibrating has ended.
    alignas(64) std::condition_variable_any setup_ended;
};

/// Holds the lock for something that can't let any job go on. All else takes a Transaction.
class HET_ANALYSIS(scoped_lockable) Locked {
public:
    explicit Locked(ContextLock &lock) HET_ACQUIRES : lock_(lock), held_(lock.mutex) {}
    ~Locked() HET_RELEASES {} // NOLINT(modernize-use-equals-default): GCC needs a body here

    /// Drops the lock until some setup has made `done` true.
    void wait(const std::function<bool()> &done) { lock_.setup_ended.wait(held_, done); }
    /// The same for at most `time`. Returns `done()`.
    bool wait_for(std::chrono::milliseconds time, const std::function<bool()> &done) {
        return lock_.setup_ended.wait_for(held_, time, done);
    }

private:
    ContextLock &lock_;
    std::unique_lock<Mutex> held_;
};

} // namespace het::core
