// SPDX-License-Identifier: MIT
#pragma once

#include "device/kernel_catalog.hpp"
#include "memory/boxes.hpp"

namespace het::core {

/// A processor that can run a job, and through which backend.
struct Candidate {
    KernelOnBackend *kernel = nullptr;
    Build *build = nullptr;
    bool oversize = false; ///< the device's memory holds only slices of the job

    [[nodiscard]] DeviceBackend &backend() const { return *kernel->backend; }
};

/// Where an output will be wanted next, and how much of a copy to there its job should be charged.
struct Destination {
    MemoryId memory;
    double share;
};

Destination destination_of(const Job &job, const Arg &arg, const Slice &slice);

/// What a slice needs on a discrete device.
std::vector<Box> boxes_for(const JobDesc &task, const Slice &slice, const DeviceBackend &backend);

/// Why the program would refuse the task's arguments. Asking first leaves its buffers as they are.
Failure refusal_by(const Program &program, const JobDesc &task);

/// Finds out where a job can run, and puts that in the policy's terms. The caller holds the
/// runtime's lock. One object serves job after job, so that placing allocates nothing.
class Pricing {
public:
    explicit Pricing(Topology &topology) : topology_(topology) {}

    /// Sets `candidates` and `refusals`. Of a processor's backends, the first that can run the job
    /// is taken.
    void collect(const Job &job);

    /// Sets `options`, one for each candidate: the copies for `slice`, and the run of the whole
    /// job. `held` is the time, by processor, of the jobs that wait ahead of this one. With only
    /// the host on candidate, only its run is priced, unless `in_full`.
    void price(const Job &job, const Slice &slice, Clock::time_point now,
               std::span<const Seconds> held, bool in_full = false);

    /// Credits the job's inputs with the time that `candidate` has lost for want of them.
    void save_regret(const Job &job, const Slice &slice, const Candidate &candidate,
                     Seconds regret);

    /// Whether nothing says how long the job takes: no declared cost, and no run near its size.
    [[nodiscard]] bool cost_unknown(const Job &job) const;

    /// Why there is no candidate.
    [[nodiscard]] Error refusal(const Job &job) const;

    std::vector<Candidate> candidates;
    std::vector<Refusal> refusals;
    std::vector<policy::Option> options;

private:
    void gather(const Job &job);
    struct Move {
        policy::Prediction time;
        std::uint64_t bytes = 0;
    };

    void add_move(Move &sum, const Buffer &buffer, std::uint64_t bytes, MemoryId from, MemoryId to);
    Move fetch_of(const Arg &arg, const Slice &slice, const DeviceBackend &backend);
    void price_transfers(const Job &job, const Slice &slice, const DeviceBackend &backend,
                         policy::Option &option);

    [[nodiscard]] policy::Prediction predict_run(const Job &job, const Candidate &candidate) const;

    Topology &topology_;
};

} // namespace het::core
