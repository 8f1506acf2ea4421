// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"

using namespace het::core;
using namespace het::core::api;

struct het_promise {
    std::shared_ptr<Runtime> runtime;
    JobRef job;
};

namespace {

std::uint64_t nanoseconds_of(Clock::time_point time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

} // namespace

int het_promise_create(het_context *context, het_promise **promise, het_event **event) {
    return guarded([&] {
        const EventOut out(event);
        required(promise, "promise") = nullptr;
        Runtime &runtime = runtime_of(context);
        if (runtime.recorder.active()) {
            throw Error(EINVAL, "a promise can't be recorded");
        }
        auto made = std::make_unique<het_promise>(het_promise{context->runtime});
        made->job = runtime.submitter.promise();
        out.set(made->job);
        *promise = made.release();
    });
}

int het_promise_keep(het_promise *promise, int result, const char *message) {
    return guarded([&] {
        constexpr int last_errno = 4095;
        required(promise, "promise").runtime->lineage.check();
        if (result > 0 || result < -last_errno) {
            throw Error(EINVAL, "a promise's result is 0 or a negative errno, not {}", result);
        }
        const char *const text = message != nullptr ? message : "a promise was broken";
        promise->runtime->submitter.fulfil(
            *promise->job, result == 0 ? nullptr : to_failure({-result, "{}", text}));
        delete promise;
    });
}

int het_event_wait(het_event *event) {
    return guarded([&] {
        Job &job = job_of(event);
        if (!job.done()) {
            owner_of(job).waiter.wait(job);
        }
        return result_of(job);
    });
}

int het_event_wait_for(het_event *event, double seconds) {
    return guarded([&] {
        Job &job = job_of(event);
        const auto limit = limit_after(seconds);
        return job.done() || owner_of(job).waiter.wait(job, limit) ? result_of(job) : HET_PENDING;
    });
}

int het_event_status(const het_event *event) {
    return guarded([&] {
        const Job &job = job_of(event);
        return job.done() ? result_of(job) : HET_PENDING;
    });
}

int het_event_done(het_event *event, double seconds) {
    return guarded([&] {
        Job &job = job_of(event);
        return job.done() || (seconds != 0 && owner_of(job).waiter.wait(job, limit_after(seconds)));
    });
}

int het_event_fd(het_event *event) {
    return guarded([&] {
        Job &job = job_of(event);
        if (job.kind == JobKind::recorded) {
            return result_of(job);
        }
        return job.done() ? EventWatchers::signalled()
                          : owner_of(job).events.watchers.descriptor_for(job);
    });
}

int het_event_notify(het_event *event, void (*notify)(void *user), void *user) {
    return guarded([&] {
        Job &job = job_of(event);
        if (notify == nullptr) {
            throw Error(EINVAL, "'notify' is NULL");
        }
        if (job.kind == JobKind::recorded) {
            return result_of(job);
        }
        job.done() ? notify(user) : owner_of(job).events.watchers.add(job, [=] { notify(user); });
        return 0;
    });
}

int het_event_cancel(het_event *event) {
    return guarded([&] {
        Job &job = job_of(event);
        if (job.kind == JobKind::recorded) {
            return result_of(job);
        }
        if (job.done() || !owner_of(job).submitter.cancel(job)) {
            throw Error(EBUSY, "it is too late to cancel the job");
        }
        return 0;
    });
}

void het_event_release(het_event *event) {
    if (auto *const job = reinterpret_cast<Job *>(event);
        job != nullptr && !job->lineage.inherited()) {
        JobRef::adopt(job);
    }
}

int het_event_shares(const het_event *event, het_share *shares, size_t capacity) {
    return guarded([&] {
        const Job &job = job_of(event);
        if (!job.done()) {
            throw Error(EBUSY, "the job hasn't finished");
        }
        if (job.kind == JobKind::recorded) {
            throw Error(*job.failure);
        }
        const std::vector<Share> known = owner_of(job).submitter.shares_of(job);
        for (std::size_t index = 0; index < std::min(capacity, known.size()); ++index) {
            const Share &share = known[index];
            write_struct(shares, "shares",
                         {.energy_origin = share.energy_origin,
                          .device = share.device,
                          .engine = share.engine,
                          .share = share.fraction,
                          .seconds = share.run.count(),
                          .joules = share.joules.value,
                          .bytes_moved = share.bytes_moved,
                          .begin_ns = nanoseconds_of(std::min(share.begin, share.end)),
                          .end_ns = nanoseconds_of(share.end)},
                         index);
        }
        return known.size();
    });
}
