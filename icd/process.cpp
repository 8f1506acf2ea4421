// SPDX-License-Identifier: MIT
#include "process.hpp"

namespace het::icd {

void DeferredCalls::add(std::function<void()> call) {
    const std::scoped_lock lock(mutex_);
    calls_.push_back(std::move(call));
    any_ = true;
}

void DeferredCalls::run() {
    if (!any_) {
        return;
    }
    std::vector<std::function<void()>> due;
    {
        const std::scoped_lock lock(mutex_);
        due.swap(calls_);
        any_ = false;
    }
    for (const auto &call : due) {
        call();
    }
}

} // namespace het::icd
