// SPDX-License-Identifier: MIT
#include "budget.hpp"

#include <algorithm>
#include <bit>
#include <thread>

namespace het::shim {

Budget::Budget(const Uuid &gpu, const std::vector<core::board::ProgramScope> &scopes,
               core::board::MemoryLedger *ledger)
    : ledger_(ledger) {
    // By UUID, since the processes may number the GPUs differently.
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(gpu);
    for (const auto &[id, limit] : scopes) {
        if (limit) {
            const std::uint64_t key = std::max<std::uint64_t>(id ^ low ^ std::rotl(high, 1), 1);
            accounts_.push_back(
                {*limit, key, ledger != nullptr ? ledger->open_entry(key) : nullptr});
        }
    }
}

std::uint64_t Budget::used(const Account &account) const {
    return account.entry != nullptr ? ledger_->total(account.key) : own();
}

bool Budget::fits(std::uint64_t more) const {
    return std::ranges::all_of(accounts_, [&](const Account &account) {
        return more <= account.limit && used(account) <= account.limit - more;
    });
}

void Budget::add(std::int64_t bytes) {
    own_ += bytes;
    for (const Account &account : accounts_) {
        if (account.entry != nullptr) {
            *account.entry += bytes;
        }
    }
}

bool Budget::try_add(std::uint64_t bytes) {
    // Each adds first and checks afterwards, so of two that race for the last room one sees the
    // other.
    while (fits(bytes) || room() >= bytes) {
        add(static_cast<std::int64_t>(bytes));
        if (fits(0)) {
            return true;
        }
        add(-static_cast<std::int64_t>(bytes));
        std::this_thread::yield();
    }
    return false;
}

std::optional<std::uint64_t> Budget::limit() const {
    if (accounts_.empty()) {
        return std::nullopt;
    }
    return std::ranges::min(accounts_, {}, &Account::limit).limit;
}

std::uint64_t Budget::room() {
    std::uint64_t least = UINT64_MAX;
    for (const Account &account : accounts_) {
        if (account.entry != nullptr) {
            ledger_->drop_ended(account.key);
        }
        least = std::min(least, account.limit - std::min(used(account), account.limit));
    }
    return least;
}

} // namespace het::shim
