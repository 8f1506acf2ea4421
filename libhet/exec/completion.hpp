// SPDX-License-Identifier: MIT
// The one record through which the end of all work is reported, and who hears of it.
#pragma once

#include "device/kernel_catalog.hpp"
#include "sharing/usage_probe.hpp"

#include <optional>
#include <span>

namespace het::core {

/// The first three are also a discrete device's queues.
enum class CommandKind : std::uint8_t { upload, launch, download, marker };

/// When a command ran, for the trace.
struct Stamp {
    Clock::time_point begin, end;
    int thread = 0; ///< on the host's cores
};

/// How a command ended.
struct Outcome {
    std::optional<Seconds> elapsed; ///< nothing if it wasn't timed
    Failure error;
    double occupancy = 1;
    bool stalled = false;
    Stamp stamp;
    bool refused = false; ///< the error was LaunchRefused

    /// Of the exception that is being handled.
    static Outcome of_exception();

    /// Of a launch in time slices.
    [[nodiscard]] Outcome followed_by(const Outcome &next) const;
};

/// A copy, a launch or some batched jobs that have ended.
struct Completion {
    Job &job;
    DeviceBackend &backend;
    const Outcome &outcome;
    Seconds time; ///< measured, or else predicted
    CommandKind kind = CommandKind::launch;
    bool of_slice = false;

    // A launch.
    KernelOnBackend *kernel = nullptr;
    Checks checks = Checks::none;
    unsigned batched = 0; ///< so many jobs of `job`'s template, which together took `time`
    double fraction = 1;  ///< of its job
    Extent group{};

    // A copy.
    const DeviceBackend *on_behalf_of = nullptr; ///< where its job runs
    std::uint64_t bytes = 0;
    std::size_t link = 0; ///< see policy::link_kind()
    bool evicts = false;

    /// Of its job's kernel.
    [[nodiscard]] std::string_view name() const {
        const Kernel *const of = job.templ->pattern.kernel.get();
        return of != nullptr ? std::string_view(of->name) : "acquire";
    }
};

/// Hears of jobs and commands, under the context's lock, if it is active().
class Observer {
public:
    Observer(bool traces, bool records) : traced(traces), always_(traces || records) {}
    virtual ~Observer() = default;

    /// Whether the work monitor is reading counters.
    [[nodiscard]] bool active() const { return always_ || probe_attached(); }

    /// `earlier` has the serials of the jobs that it follows, if `traced`.
    virtual void on_submitted(Job &job, std::span<Job *const> after,
                              std::span<const std::uint64_t> earlier) = 0;
    virtual void on_ready(Job &job) = 0;
    /// Before the job's shares include it. A batched job comes alone.
    virtual void on_completion(const Completion &completion) = 0;

    const bool traced; ///< so that outcomes need their stamps

private:
    bool always_;
};

} // namespace het::core
