// SPDX-License-Identifier: MIT
#pragma once

#include "device/candidates.hpp"

#include <span>
#include <vector>

namespace het::core {

/// Predicts what a job would take on each of its candidates. The caller holds the context's lock.
class Pricing {
public:
    /// Where an output will be wanted next, and how much of a copy to there its job should be
    /// charged.
    struct Destination {
        [[nodiscard]] bool is_likely_the_host() const {
            return memory == host_memory && share > 0.75;
        }
        MemoryId memory;
        double share;
    };

    explicit Pricing(Topology &topology) : topology_(topology) {}

    /// As sched::MachineView::price() does, with the copies of `slice`.
    void price(const Job &job, const Slice &slice, std::span<const Candidate> candidates,
               Clock::time_point now, bool in_full, std::span<policy::Option> options);
    /// Credits the job's inputs with the time that `backend` has lost without them.
    void credit_inputs(const JobDesc &desc, const DeviceBackend &backend, Seconds lost);
    [[nodiscard]] Destination destination_of(const Job &job, const Arg &arg,
                                             const Slice &slice) const;

private:
    struct Move {
        policy::Prediction time;
        std::uint64_t bytes = 0;
    };

    void add_move(Move &sum, const Arg &arg, std::uint64_t bytes, MemoryId from, MemoryId to);
    Move fetch_of(const Arg &arg, const Slice &slice, const DeviceBackend &backend);
    void price_transfers(const Job &job, const Slice &slice, const DeviceBackend &backend,
                         policy::Option &option);

    Topology &topology_;
    std::vector<KernelModel *> models_; ///< of the job that is being priced
};

} // namespace het::core
