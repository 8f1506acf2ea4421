// SPDX-License-Identifier: MIT
// The 16-bit types, against the definitions of their formats.
#include <het/half.hpp>

#include <gtest/gtest.h>

#include <cmath>

namespace het {
namespace {

template <class T> T with_bits(unsigned bits) {
    return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
}

/// Goes through all positive values, and the floats at and around the middle to the next one.
template <class T> void check_format(int fraction_bits, int bias) {
    const unsigned infinity = 0x7FFFU >> fraction_bits << fraction_bits;
    const auto value_of = [&](unsigned bits) {
        const auto exponent = static_cast<int>(bits >> fraction_bits);
        const unsigned fraction =
            (bits % (1U << fraction_bits)) + (exponent != 0 ? 1U << fraction_bits : 0);
        return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
    };
    for (unsigned bits = 0; bits < infinity; ++bits) {
        const auto middle = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
        const std::array<double, 6> got{with_bits<T>(bits),
                                        with_bits<T>(bits | 0x8000U),
                                        1.0 * T(with_bits<T>(bits | 0x8000U) * 1.0F).bits,
                                        1.0 * T(middle).bits,
                                        1.0 * T(std::nextafter(middle, 0.0F)).bits,
                                        1.0 * T(std::nextafter(middle, INFINITY)).bits};
        const std::array<double, 6> wanted{value_of(bits), -value_of(bits),
                                           bits + 32768.0, 1.0 * (bits + (bits % 2)),
                                           1.0 * bits,     bits + 1.0};
        ASSERT_EQ(got, wanted) << bits;
    }
    EXPECT_EQ(T(-INFINITY), -INFINITY);
    EXPECT_TRUE(std::isnan(static_cast<float>(T(std::bit_cast<float>(0x7F800001U)))));
    EXPECT_TRUE(std::isnan(static_cast<float>(with_bits<T>(infinity + 1))));
}

TEST(Halves, Float16IsExactAndRoundsToEven) { check_format<Float16>(10, 15); }
TEST(Halves, BFloat16IsExactAndRoundsToEven) { check_format<BFloat16>(7, 127); }

} // namespace
} // namespace het
