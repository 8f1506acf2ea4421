// SPDX-License-Identifier: MIT
// PTX that a compiler seldom or never gives.
#include "engines/cuda/ptx/analysis.hpp"

#include <gtest/gtest.h>

#include <random>

namespace het::core::cuda::ptx {
namespace {

constexpr const char *store = "st.global.u32 [%rd1], %r1;\n";

std::string kernel_with(const std::string &body) {
    return ".visible .entry k(.param .u64 k_param_0)\n{\nld.param.u64 %rd1, [k_param_0];\n" + body +
           "ret;\n}\n";
}

std::optional<Traits> traits_of(const std::string &module) {
    return Analysis(module, "k").traits({});
}

std::string nested_loops(int depth) {
    std::string body = store;
    for (int level = 0; level < depth; ++level) {
        body = fmt::format("mov.u32 %i{0}, 0;\nL{0}:\n{1}add.s32 %i{0}, %i{0}, 1;\n"
                           "setp.lt.s32 %p{0}, %i{0}, 100;\n@%p{0} bra L{0};\n",
                           level, body);
    }
    return kernel_with(body);
}

TEST(Ptx, FollowsAJumpTable) {
    const auto bytes = [](const std::string &index) {
        return traits_of(kernel_with(fmt::format("{1}\ntable: .branchtargets A, B, C, D;\n"
                                                 "brx.idx %r2, table;\nA: {0}B: {0}C: {0}D:\n",
                                                 store, index)))
            .value_or(Traits{})
            .bytes;
    };
    EXPECT_EQ(bytes("mov.u32 %r2, 1;"), 8);
    EXPECT_EQ(bytes("ld.shared.u32 %r2, [tile];"), 6);
}

TEST(Ptx, TellsWhereAGenericAddressPoints) {
    const auto traits = traits_of(kernel_with("mov.u64 %rd2, tile; cvta.shared.u64 %rd3, %rd2;\n"
                                              "ld.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1+16];\n"
                                              "st.f32 [%rd3], %f1; // st.f32 [%rd1], %f1;\n"));
    EXPECT_EQ(traits.value_or(Traits{}).bytes, 16);
}

TEST(Ptx, GivesNothingForWhatItCannotRead) {
    ASSERT_TRUE(traits_of(kernel_with(store)));
    EXPECT_FALSE(traits_of(""));
    EXPECT_FALSE(Analysis(kernel_with(store), "other").traits({}));
    EXPECT_FALSE(traits_of(kernel_with("bra nowhere;\n")));
    EXPECT_FALSE(traits_of(kernel_with("@%p1 bra B;\nA: not.pred %p1, %p1;\nB: @%p1 bra A;\n")));
}

TEST(Ptx, BoundsItsWork) {
    EXPECT_EQ(traits_of(nested_loops(4)).value_or(Traits{}).bytes, 4e8);
    EXPECT_FALSE(traits_of(nested_loops(12)));
    EXPECT_FALSE(traits_of(nested_loops(200)));
    std::string body;
    for (int count = 0; count < 100'000; ++count) {
        body += store;
    }
    EXPECT_FALSE(traits_of(kernel_with(body)));
}

TEST(Ptx, SurvivesDamagedText) {
    const std::string whole = nested_loops(2);
    for (std::size_t length = 0; length < whole.rfind('}'); ++length) {
        EXPECT_FALSE(traits_of(whole.substr(0, length))) << length;
    }
    std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
    int readable = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string text = whole;
        for (int change = 0; change < 3; ++change) {
            text[random() % text.size()] = whole[random() % whole.size()];
        }
        if (const auto traits = traits_of(text)) {
            ++readable;
            EXPECT_GE(traits->flops, 0) << text;
        }
    }
    EXPECT_GT(readable, 100);
}

} // namespace
} // namespace het::core::cuda::ptx
