// SPDX-License-Identifier: MIT
#pragma once

#include "exec/waiter.hpp"
#include "graph/template_cache.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace het::core {

/// Where the program's jobs come in and are cancelled. Any thread may call it, without the lock.
class Submitter {
public:
    Submitter(Dispatcher &dispatcher, JobIntake &intake, JobGraph &jobs, ContextView &view,
              JobEvents &events, Waiter &waiter, ProfileSync &profiles, Discovery &discovery,
              cpu::Pools &pools, const DeviceBackend *cores)
        : dispatcher_(dispatcher), intake_(intake), jobs_(jobs), view_(view), events_(events),
          waiter_(waiter), profiles_(profiles), discovery_(discovery), pools_(pools),
          cores_(cores) {}

    /// Starts the threads that a job can't do without, or throws EAGAIN. All others are optional.
    void require_threads(const Kernel *kernel);

    JobRef submit(const JobDesc &desc, std::span<Job *const> after = {}, bool internal = false);
    /// Also keeps its template under `key`. `named` is the kernel whose address is part of the key.
    JobRef submit_and_keep(const JobDesc &desc, std::span<Job *const> after, std::string_view key,
                           std::weak_ptr<const Kernel> named);
    /// A job of the template that is kept under `key`. Null if there is none.
    JobRef submit_like(std::string_view key, std::span<const Value> values,
                       std::span<Job *const> after);
    /// Runs a job of het's own, and returns what its device did. Throws if it fails.
    Share run(const JobDesc &desc);

    /// A job that does nothing, and ends only once it is fulfilled.
    JobRef promise();
    void fulfil(Job &promised, Failure failure);
    /// Returns false if it is too late.
    bool cancel(Job &job);

    /// See FailureLog::take().
    std::optional<Error> take_failure();
    /// For a job that is done. It may have run on several devices, or on none.
    std::vector<Share> shares_of(const Job &job);

private:
    std::shared_ptr<PlacedTemplate> prepare(const JobDesc &desc, bool internal);
    JobRef enter(JobRef job, std::span<Job *const> after, Transaction &transaction) HET_LOCKED;

    Dispatcher &dispatcher_;
    JobIntake &intake_;
    JobGraph &jobs_ HET_GUARDED;
    ContextView &view_ HET_GUARDED;
    JobEvents &events_;
    Waiter &waiter_;
    ProfileSync &profiles_;
    Discovery &discovery_;
    cpu::Pools &pools_;
    const DeviceBackend *cores_; ///< null if the context doesn't use the CPU
    TemplateCache templates_ HET_GUARDED;
    std::atomic<bool> has_setup_thread_{false};
};

} // namespace het::core
