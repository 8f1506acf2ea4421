// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/claim.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <thread>

namespace het::core::cuda {
namespace {

class PageClaims : public testing::Test {
protected:
    const std::size_t page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    std::vector<std::byte> memory = std::vector<std::byte>(9 * page);
    std::span<std::byte> pages = whole_pages(memory).first(8 * page);
};

TEST_F(PageClaims, WholePagesLeaveOutTheEnds) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pages.data()) % page, 0U);
    EXPECT_EQ(whole_pages(pages).size(), pages.size());
    const auto inner = whole_pages(pages.subspan(1, 3 * page));
    EXPECT_EQ(inner.data(), pages.data() + page);
    EXPECT_EQ(inner.size(), 2 * page);
    EXPECT_TRUE(whole_pages(pages.subspan(1, page)).empty());
    EXPECT_TRUE(whole_pages(pages.subspan(1, 5)).empty());
}

TEST_F(PageClaims, RangesThatShareAPageExcludeEachOther) {
    Claim held = try_to_claim_pages(pages.subspan((2 * page) + 100, page));
    ASSERT_TRUE(held);
    EXPECT_FALSE(try_to_claim_pages(pages.subspan(2 * page, 1)));
    EXPECT_FALSE(try_to_claim_pages(pages.subspan((4 * page) - 1, 1)));
    EXPECT_FALSE(try_to_claim_pages(pages));
    EXPECT_TRUE(try_to_claim_pages(pages.first(2 * page)));
    EXPECT_TRUE(try_to_claim_pages(pages.subspan(4 * page)));
    held.reset();
    EXPECT_TRUE(try_to_claim_pages(pages));
}

TEST_F(PageClaims, ThreadsThatWaitTakeTurns) {
    constexpr int threads = 4;
    constexpr int turns = 500;
    int count = 0;
    std::vector<std::jthread> claimants;
    claimants.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
        claimants.emplace_back([&, thread] {
            for (int turn = 0; turn < turns; ++turn) {
                const Claim claim = claim_pages(pages.subspan(thread, 1));
                const int before = count;
                if (turn % 50 == 0) {
                    std::this_thread::yield();
                }
                count = before + 1;
            }
        });
    }
    claimants.clear();
    EXPECT_EQ(count, threads * turns);
}

} // namespace
} // namespace het::core::cuda
