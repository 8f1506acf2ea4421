// SPDX-License-Identifier: MIT
#pragma once

#include "policies/market.hpp"

namespace het::sim {

/// Runs one job in slices, as policy/split.hpp plans them.
class Slices {
public:
    Slices(const Scenario &scenario, Engine &engine, Market &market, Id job);

    /// For the job as the market has priced it: through one device, and shared, where each is of
    /// use.
    std::vector<policy::SplitPlan> plans();
    void begin(const policy::SplitPlan &plan);

    /// The outputs of one of its pieces are home.
    void returned(Id piece);
    /// Hands out what the devices have room for. Returns false once the job is done.
    bool feed();

private:
    struct Worker {
        std::deque<std::pair<Id, double>> flying; ///< pieces and their fractions
        Seconds since{};
        bool begun = false;
    };

    void make_bids();
    bool feed_one();

    const Platform &platform_;
    const Task &task_;
    Engine &engine_;
    Market &market_;
    Id job_;
    std::vector<Worker> workers_; ///< by offer, as are the next two
    std::vector<policy::SliceCost> bids_;
    std::vector<model::Timing> timings_;
    double rest_ = 1;
    bool on_one_device_ = false;
};

} // namespace het::sim
