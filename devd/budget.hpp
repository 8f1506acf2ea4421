// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <atomic>
#include <cstdint>

namespace het::devd {

/// A limited amount of a resource, such as bytes or workers. It must outlive its charges.
class Budget {
public:
    struct Refund {
        std::uint64_t amount;
        void operator()(Budget *budget) const {
            for (; budget != nullptr; budget = budget->parent_) {
                budget->left_ += amount;
            }
        }
    };
    using Charge = std::unique_ptr<Budget, Refund>;

    /// Past `total`, take() throws `code` with a text that names `owner` and counts in `unit`.
    Budget(std::uint64_t total, int code, const char *owner, const char *unit)
        : total_(total), left_(total), code_(code), owner_(owner), unit_(unit) {}
    /// At most `total` of `parent`, which must outlive it.
    Budget(Budget &parent, std::uint64_t total, const char *owner)
        : total_(total), left_(total), code_(parent.code_), owner_(owner), unit_(parent.unit_),
          parent_(&parent) {}

    Charge take(std::uint64_t amount) {
        Charge above = parent_ != nullptr ? parent_->take(amount) : Charge(nullptr, Refund{});
        std::uint64_t left = left_;
        do {
            if (amount > left) {
                throw core::Error(code_, "{} has {} of its {} {} left, and this needs {}", owner_,
                                  left, total_, unit_, amount);
            }
        } while (!left_.compare_exchange_weak(left, left - amount));
        std::ignore = above.release();
        return {this, Refund{amount}};
    }

private:
    std::uint64_t total_;
    std::atomic<std::uint64_t> left_;
    int code_;
    const char *owner_, *unit_;
    Budget *parent_ = nullptr;
};

/// Charged on top of each memory's and each program's data, which bounds how many there can be.
inline constexpr std::uint64_t bookkeeping_bytes = 4096;

} // namespace het::devd
