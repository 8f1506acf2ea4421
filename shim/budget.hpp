// SPDX-License-Identifier: MIT
#pragma once

#include "driver.hpp"
#include "sharing/memory_ledger.hpp"
#include "sharing/program.hpp"

#include <optional>
#include <utility>

namespace het::shim {

/// A process's memory on one GPU, within the limit of each `het exec` that it runs under. Any
/// thread may call it.
class Budget {
public:
    /// Without a ledger, each limit holds for this process by itself.
    Budget(const Uuid &gpu, const std::vector<core::board::ProgramScope> &scopes,
           core::board::MemoryLedger *ledger);

    /// Adds to what the process has, unless that would pass a limit.
    bool try_add(std::uint64_t bytes);
    /// Likewise whatever the limits, for what the driver has already done. It may be negative.
    void add(std::int64_t bytes);

    [[nodiscard]] std::uint64_t own() const { return own_; }
    /// The lowest limit, if there is any.
    [[nodiscard]] std::optional<std::uint64_t> limit() const;
    /// What may yet be added.
    std::uint64_t room();

private:
    struct Account {
        std::uint64_t limit;
        std::uint64_t key;
        core::board::MemoryLedger::Bytes *entry = nullptr; ///< null: it isn't in the ledger
    };

    [[nodiscard]] std::uint64_t used(const Account &account) const;
    [[nodiscard]] bool fits(std::uint64_t more) const;

    core::board::MemoryLedger *ledger_;
    std::vector<Account> accounts_;
    std::atomic<std::uint64_t> own_{0};
};

/// Bytes of a budget, which return to it when this is destroyed.
class Charge {
public:
    explicit Charge(Budget &budget) : budget_(budget) {}
    Charge(const Charge &) = delete;
    Charge &operator=(const Charge &) = delete;
    ~Charge() { set(0); }

    /// Whatever the limits.
    void set(std::uint64_t bytes) {
        budget_.add(static_cast<std::int64_t>(bytes - std::exchange(bytes_, bytes)));
    }
    /// Raises it to at least `bytes`, unless that would pass a limit.
    bool try_raise(std::uint64_t bytes) {
        if (bytes > bytes_ && !budget_.try_add(bytes - bytes_)) {
            return false;
        }
        bytes_ = std::max(bytes_, bytes);
        return true;
    }

private:
    Budget &budget_;
    std::uint64_t bytes_ = 0;
};

} // namespace het::shim
