// SPDX-License-Identifier: MIT
// What jobs have in common: all of a job but its buffers, its views' origins and its scalars.
#pragma once

#include "graph/job_desc.hpp"

#include <bit>

namespace het::core {

/// A buffer argument in a job's payload.
struct Operand {
    Buffer *buffer;
    std::uint64_t row, col; ///< of the view

    /// `rect` is counted from the view's origin.
    [[nodiscard]] Rect locate(const Rect &rect) const {
        return {row + rect.row, col + rect.col, rect.rows, rect.cols};
    }
};

/// What one argument puts in a job's payload.
struct Value {
    Operand operand;
    const void *scalar;
};

std::vector<Value> values_of(std::span<const Arg> args);

/// What is to be dropped once the context's lock is: that may free memory or call the program.
using Garbage = ShortList<std::shared_ptr<const void>>;

/// The context's lock protects it. While it has jobs, its layout and pattern don't change.
struct LaunchTemplate : std::enable_shared_from_this<LaunchTemplate> {
    /// Describes an operand.
    struct Slot {
        std::size_t arg;
        Use use;
        Rects touched; ///< from the view's origin
    };
    struct Scalar {
        std::size_t arg, offset, size;
    };

    /// A built-in's scalars stay in the template, since its checks and footprints depend on them.
    explicit LaunchTemplate(const JobDesc &desc);

    /// `values` has an entry for each argument that the program gave.
    JobRef make_job(std::span<const Value> values);

    /// The job keeps this template, its kernel and its buffers alive until let_go().
    void hold(Job &job);
    void let_go(Job &job, Garbage &garbage);

    /// For the next job. A sample is checked until one job has passed, and ever more rarely after
    /// that.
    Checks next_checks(bool all) {
        if (!pattern.kernel->checks_accesses || (!all && !worth_sampling_)) {
            return Checks::none;
        }
        ++launches_;
        const bool due = std::has_single_bit(launches_) && std::countr_zero(launches_) % 3 == 0;
        if (all) {
            return Checks::all;
        }
        return due || !passed ? Checks::sample : Checks::none;
    }

    [[nodiscard]] std::span<Operand> operands(Job &job) const {
        return {reinterpret_cast<Operand *>(job.payload()), slots.size()};
    }

    /// Calls `see(buffer, rect, use)` for all that the job touches; what it only writes comes last.
    template <class See> void each_rect(Job &job, const See &see) const {
        const Operand *operand = operands(job).data();
        for (const Slot &slot : slots) {
            for (const Rect &rect : slot.touched) {
                see(*operand->buffer, operand->locate(rect), slot.use);
            }
            ++operand;
        }
    }

    std::vector<Slot> slots;
    std::vector<Scalar> scalars;
    std::size_t payload = 0;
    JobKind kind = JobKind::kernel;
    /// Its buffers are null, and so is its kernel while it has no jobs.
    JobDesc pattern;

    /// A batch reads the above without the lock, while a submitter counts here.
    alignas(64) std::size_t jobs = 0;
    bool passed = false; ///< its latest job ended without a failure

private:
    /// A lone work-item without footprints is a host function, which may be long.
    bool worth_sampling_;
    std::uint64_t launches_ = 0;
    std::weak_ptr<const Kernel> kernel_;
    std::shared_ptr<LaunchTemplate> self_; ///< while it has jobs
};

/// The job's detail, which is made from its template and payload on the first call.
JobDetail &expand(Job &job);

/// Whether other jobs have been submitted in its place.
inline bool has_substitutes(const Job &job) {
    return job.detail && !job.detail->substitutes.empty();
}

/// Drops a detail that holds nothing but what expand() can make again.
void shrink(Job &job);

} // namespace het::core
