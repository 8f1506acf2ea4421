// SPDX-License-Identifier: MIT
#pragma once

#include "policy/cost.hpp"
#include "runtime/catalog.hpp"

namespace het::core {

/// A processor that can run a job, and through which route.
struct Offer {
    KernelOnRoute *kernel = nullptr;
    Build *build = nullptr;

    [[nodiscard]] Route &route() const { return *kernel->route; }
};

struct Refusal {
    const Route *route = nullptr;
    Failure error;
};

/// Finds out where a job can run, and puts that in the policy's terms. The caller holds the
/// runtime's lock. One object serves job after job, so that placing allocates nothing.
class Offers {
public:
    explicit Offers(Topology &topology) : topology_(topology) {}

    /// Sets `offers` and `refusals`. Of a processor's routes, the first that can run the job is
    /// taken.
    void collect(const Job &job);

    /// Sets `options`, one for each offer. `held` is the time, by processor, of the jobs that wait
    /// ahead of this one. With only the host on offer, only its run is priced, unless `in_full`.
    void price(const Job &job, const Slice &slice, Clock::time_point now,
               std::span<const Seconds> held, bool in_full = false);

    /// Credits the job's inputs with the time that `offer` has lost for want of them.
    void save_regret(const Job &job, const Slice &slice, const Offer &offer, Seconds regret);

    /// Why there is no offer.
    [[nodiscard]] Error refusal(const Job &job) const;

    std::vector<Offer> offers;
    std::vector<Refusal> refusals;
    std::vector<policy::Option> options;

private:
    struct Fetch {
        policy::Prediction time;
        std::uint64_t bytes = 0;
    };

    Fetch fetch_of(const Arg &arg, const Slice &slice, Route &route);
    void price_transfers(const Job &job, const Slice &slice, Route &route, policy::Option &option);
    [[nodiscard]] policy::Work likely_work(const Request &request) const;

    Topology &topology_;
};

} // namespace het::core
