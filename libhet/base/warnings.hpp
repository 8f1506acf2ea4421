// SPDX-License-Identifier: MIT
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace het::core {

/// What het_context_warning() has yet to return. Any thread may call it, with or without a lock.
class Warnings {
public:
    void add(std::string text) {
        constexpr std::size_t most = 64;
        const std::scoped_lock lock(mutex_);
        if (texts_.size() < most) {
            texts_.push_back(std::move(text));
        }
    }
    std::optional<std::string> take() {
        const std::scoped_lock lock(mutex_);
        if (texts_.empty()) {
            return std::nullopt;
        }
        auto text = std::move(texts_.front());
        texts_.pop_front();
        return text;
    }

private:
    std::mutex mutex_; ///< protects the texts
    std::deque<std::string> texts_;
};

} // namespace het::core
