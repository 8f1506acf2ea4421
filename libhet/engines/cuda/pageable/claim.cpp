// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/claim.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

namespace het::core::cuda {
namespace {

using Range = std::span<const std::byte>;

std::size_t page_bytes() {
    static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    return bytes;
}

std::uintptr_t page_of(const std::byte &byte) {
    return reinterpret_cast<std::uintptr_t>(&byte) / page_bytes();
}

struct Claims {
    [[nodiscard]] bool free(Range range) const {
        return std::ranges::none_of(held, [&](Range other) {
            return page_of(range.front()) <= page_of(other.back()) &&
                   page_of(other.front()) <= page_of(range.back());
        });
    }

    std::mutex mutex; ///< protects held
    std::condition_variable released;
    std::list<Range> held;
};

Claims &claims() {
    // Never destroyed: a context may outlive main().
    static auto *const instance = new Claims;
    return *instance;
}

} // namespace

void ReleaseClaim::operator()(const Range *range) const {
    const std::scoped_lock lock(claims().mutex);
    claims().held.remove_if([&](const Range &other) { return &other == range; });
    claims().released.notify_all();
}

Claim claim_pages(Range range) {
    std::unique_lock lock(claims().mutex);
    claims().released.wait(lock, [&] { return claims().free(range); });
    return Claim(&claims().held.emplace_back(range));
}

Claim try_to_claim_pages(Range range) {
    const std::scoped_lock lock(claims().mutex);
    return Claim(claims().free(range) ? &claims().held.emplace_back(range) : nullptr);
}

std::span<std::byte> whole_pages(std::span<std::byte> range) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(range.data()) % page_bytes();
    range = range.subspan(std::min(head, range.size()));
    return range.first(range.size() / page_bytes() * page_bytes());
}

} // namespace het::core::cuda
