// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pools.hpp"
#include "hal/engine.hpp"

namespace het::core::cpu {

/// How many of `cores` are worth waking for work that takes `serial` on one.
unsigned useful_width(Seconds serial, unsigned cores);

/// The cores of one launch, for the task that runs it.
class PoolTeam final : public Team {
public:
    /// `launches` launches, this one among them, are running or queued. If `pool` is one of `all`,
    /// alone() parks them all.
    PoolTeam(Pool &pool, unsigned launches, Pools *all = nullptr)
        : pool_(pool), all_(all), launches_(std::max(launches, 1U)) {}

    /// Leaves one core free, if the pool has at least eight. Call it before claim().
    void spare_a_core(bool spare) { spared_ = spare && pool_.size() >= 8 ? 1 : 0; }
    /// Limits claim(), because other programs have the remaining cores. It doesn't limit alone().
    void keep_to(unsigned cores) { most_ = cores; }

    unsigned claim(Seconds serial) override;
    void for_each(std::size_t count,
                  const std::function<void(std::size_t, unsigned)> &body) override;
    void alone(const std::function<void()> &body) override;

    /// How long the launch has taken, scaled to what it would have on an idle pool.
    [[nodiscard]] Seconds elapsed() const {
        return (Clock::now() - start_) * (1.0 * width_ / wanted_);
    }
    /// The part of the pool that it would have taken then.
    [[nodiscard]] double occupancy() const { return 1.0 * wanted_ / (pool_.size() - spared_); }

private:
    Pool &pool_;
    Pools *all_;
    unsigned launches_;
    unsigned most_ = UINT_MAX;
    unsigned spared_ = 0;
    unsigned wanted_ = 1;
    unsigned width_ = 1;
    Clock::time_point start_ = Clock::now();
};

} // namespace het::core::cpu
