// SPDX-License-Identifier: MIT
#include "opencl_c/slicing.hpp"

#include "opencl_c/contract.hpp"
#include "refusal.hpp"

namespace het::core::opencl_c {
namespace {

TEST(Slicing, GridsCoverASliceWithinTheLimits) {
    const Slice slice{
        3, {1ULL << 32U, 200001, 70000}, {256, 2, 1}, {512, 2, 1}, {1ULL << 32U, 200001, 70000}};
    std::vector<Slice> parts;
    for_each_grid(slice, [&](const Slice &part) { parts.push_back(part); });
    ASSERT_EQ(parts.size(), 2 * 2 * 2);
    EXPECT_EQ(parts.front().begin, slice.begin);
    EXPECT_EQ(parts.back().end, slice.end);
    std::uint64_t items = 0;
    for (const Slice &part : parts) {
        EXPECT_LT(part.groups(0) * 256, 1U << 31U);
        EXPECT_LE(std::max(part.groups(1), part.groups(2)), 65535);
        items += part.items();
    }
    EXPECT_EQ(items, slice.items());
}

TEST(Contract, NamesTheArgumentThatWouldMisbehave) {
    const Entry entry =
        read_entry(tokenize("kernel void k(global float4 *x, int n, local int *cells) {}"), "k",
                   [](const std::string &) { return false; });
    Contract contract = contract_of(entry, {4, 1, 1});
    contract.local_bytes = 256;
    Memory memory({HET_F32, 4, 1, 64});
    const std::array<std::byte, 8> value{};
    const std::vector<Binding> good{
        {&memory, {0, 4, 1, 8}}, {.value = value.data(), .size = 4}, {.size = 256}};
    const auto with = [&](std::size_t index, const Binding &arg, std::uint64_t range = 8) {
        return [=] {
            auto args = good;
            args.resize(std::max(args.size(), index + 1));
            args[index] = arg;
            contract.check({nullptr, {1, {range, 1, 1}, {4, 1, 1}}, args});
        };
    };
    EXPECT_NO_THROW(with(0, good[0])());
    EXPECT_THAT(with(0, {&memory, {0, 3, 1, 8}}), fails_with(EINVAL, "a multiple of 16 bytes"));
    EXPECT_THAT(with(0, good[1]), fails_with(EINVAL, "'x' of kernel 'k' is of another kind"));
    EXPECT_THAT(with(1, {.value = value.data(), .size = 8}), fails_with(EINVAL, "has 8 bytes"));
    EXPECT_THAT(with(2, {.size = 257}), fails_with(EINVAL, "the device has 256 left"));
    EXPECT_THAT(with(3, good[1]), fails_with(EINVAL, "has 4 arguments"));
    EXPECT_THAT(with(0, good[0], 9), fails_with(EINVAL, "4 doesn't divide 9"));
}

} // namespace
} // namespace het::core::opencl_c
