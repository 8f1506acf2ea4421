// SPDX-License-Identifier: MIT
#include "unit/source/source_job.hpp"

#include <fmt/core.h>

#include <numeric>

namespace het::test {
namespace {

using testing::Each;
using testing::HasSubstr;

class Footprints : public SourceJob {
protected:
    /// Such as "write elements x", with "checked" before it if it is.
    static std::string text_of(const het_access &access) {
        const std::string_view footprint = access.footprint;
        return fmt::format(
            "{}{} {}", access.basis == HET_CHECKED ? "checked " : "",
            std::array{"", "read", "write", "update", "sum", "min", "max"}.at(access.use),
            footprint.substr(0, footprint.find(" for each")));
    }
    std::string input(const std::string &body, const Job &job = {.range = 1000}) {
        return text_of(context.infer(kernel_of(body), job, 1000, x, y).accesses.at(0));
    }
    std::string output(const std::string &body, const Job &job = {.range = 1000}) {
        return text_of(context.infer(kernel_of(body), job, 1000, x, y).accesses.at(1));
    }

    Buffer<int> x{context, 1000}, y{context, 1000};
};

TEST_F(Footprints, FollowGuardsClampsAndLoops) {
    const Job rounded_up{.range = 1024};
    EXPECT_EQ(input("if (i < n) y[i] = x[i];", rounded_up), "read elements x");
    EXPECT_EQ(input("y[0] = x[i];", rounded_up), "checked read elements 0 to 999");
    EXPECT_EQ(input("y[i] = x[max(i - 1, 0)] + x[min(i + 2, n - 1)];"),
              "read elements x - 1 to x + 2");
    EXPECT_EQ(input("if (i - 1u < n) y[i] = x[i - 1u];"), "read elements x - 1");
    EXPECT_EQ(input("y[i] = x[n - 1 - i];"), "read elements -x + 999");
    EXPECT_EQ(input("for (int k = 0; k < 4; ++k) y[i] += x[4 * i + k];", {.range = 250}),
              "read elements 4x to 4x + 3");
    EXPECT_EQ(
        input("for (global const int *p = x + i; p != x + i + 3; ++p) y[i] += *p;", {.range = 900}),
        "read elements x to x + 2");
    EXPECT_EQ(input("for (int s = 1; s < 64; s *= 2) y[i] += x[s];"), "read elements 0 to 63");
    EXPECT_EQ(input("y[i] = x[(uchar)y[i]];"), "read elements 0 to 255");
    EXPECT_EQ(input("y[i] = x[i / 10 * 10 + i % 10];"), "read elements x");
    EXPECT_EQ(input("if (n < 0) y[i] = x[y[i]];"), "read nothing");
}

TEST_F(Footprints, FollowLimitsThatAGroupComputesForItsTile) {
    EXPECT_EQ(input("int t = get_local_id(0), first = 28 * get_group_id(0) - 2;"
                    "int low = first < 0 ? -first : 0, high = first + 31 > 499 ? 499 - first : 31;"
                    "for (int k = 0; k < 2; ++k)"
                    "    if (t > k && t >= low && t <= high) y[i] += x[500 * k + first + t];",
                    {.range = 18 * 32, .group = 32}),
              "read elements 28x - 1 to 28x + 529");
}

TEST_F(Footprints, AllowForWrapAround) {
    EXPECT_EQ(input("y[i] = x[i - 1u];"), "checked read elements 0 to 999");
    EXPECT_EQ(input("y[i] = x[(char)i];"), "checked read elements 0 to 999");
    EXPECT_EQ(input("if (i * 0x1000000u < n) y[i] = x[i + 5];"), "read elements x + 5");
    EXPECT_EQ(input("for (uchar k = 0; k < n && !y[i]; ++k) y[i] = x[k + 900];"),
              "checked read elements 0 to 999");
}

TEST_F(Footprints, AWriteThatMayNotHappenIsAlsoARead) {
    EXPECT_EQ(output("if (i < n) y[i] = x[i];", {.range = 1024}), "write elements x");
    EXPECT_EQ(output("if (i < n) y[i] = get_local_id(0);", {.range = 1024, .group = 64}),
              "write elements 64x to 64x + 63");
    EXPECT_EQ(output("if (x[i]) y[i] = 1; else y[i] = 2;"), "write elements x");
    EXPECT_EQ(output("y[2 * i] = 1; y[2 * i + 1] = 2;", {.range = 500}),
              "write elements 2x to 2x + 1");
    EXPECT_EQ(output("for (int k = 0; k < 10; ++k) y[10 * i + k] = k;", {.range = 100}),
              "write elements 10x to 10x + 9");
    EXPECT_EQ(output("if (x[i]) y[i] = 1;"), "update elements x");
    EXPECT_EQ(output("if (i % 2) y[i] = 1;"), "update elements x");
    EXPECT_EQ(output("y[2 * i] = 1;", {.range = 500}), "update elements 2x to 2x + 1");
    EXPECT_EQ(output("for (int k = 0; k < 10; ++k) { y[10 * i + k] = k; if (x[k]) break; }",
                     {.range = 100}),
              "update elements 10x to 10x + 9");
}

TEST_F(Footprints, AtomicsWhoseResultIsNotUsedAreReductions) {
    EXPECT_EQ(output("atomic_inc(y + (x[i] & 15));"), "sum elements 0 to 15");
    EXPECT_EQ(output("atomic_max(y, x[i]);"), "max elements 0");
    EXPECT_EQ(output("atomic_max((global uint *)y, x[i]);"), "update elements 0");
    EXPECT_EQ(output("y[1 + atomic_inc(y) % 8u] = i;"), "update elements 0 to 8");
}

TEST_F(Footprints, SayWhyAJobCannotBeSplit) {
    const auto reason = [&](const std::string &body, const View<int> &from, const View<int> &to) {
        return std::string(context.infer(kernel_of(body), {.range = 999}, 0, from, to).reason);
    };
    EXPECT_EQ(reason("y[i] = x[i];", y, y), "it can be split along x");
    EXPECT_THAT(reason("y[i] = x[i + 1];", y, y),
                HasSubstr("another argument has the same elements"));
    EXPECT_THAT(reason("y[i] += y[i + 1];", x, y), HasSubstr("touch of 'y' overlaps"));
    EXPECT_THAT(reason("y[x[i]] = 1;", x, y), HasSubstr("declare its footprint"));
    EXPECT_EQ(reason("y[x[i]] = 1;", x, y.each()), "it can be split along x");
}

TEST_F(Footprints, AreFoundAnewWhenAScalarChanges) {
    const auto kernel = kernel_of("y[i + n] = 1;");
    for (int round = 0; round < 3; ++round) {
        const Buffer<int> fresh(context, 1000);
        context.submit(kernel, 10, 990, x, fresh).wait();
        EXPECT_THAT([&] { context.submit(kernel, 10, 991, x, fresh).wait(); },
                    fails_with(EFAULT, "element 1000"));
    }
}

TEST_F(Footprints, TwoArgumentsMayBeOneBuffer) {
    const auto kernel =
        kernel_of("const int before = x[i]; y[i] = before + 1; y[i] += 10 * (x[i] - before);");
    context.submit(kernel, 1000, 0, x, y);
    context.submit(kernel, 1000, 0, x, x);
    EXPECT_THAT(y.read(), Each(1));
    EXPECT_THAT(x.read(), Each(11));
}

/// The model holds 64 KiB, and these buffers have 256 KiB each.
class LargeJob : public SourceJob {
protected:
    static constexpr int n = 256;

    LargeJob() {
        const auto values = x.write();
        std::iota(values.begin(), values.end(), 0);
    }

    void expect_same_on_model(const std::string &body, const Range &range, const View<int> &input) {
        const auto kernel = kernel_of(body);
        const Buffer<int> expected(context, n, n);
        const Buffer<int> found(context, n, n);
        context.submit(kernel, {.range = range, .device = context.device("cpu0")}, n, input,
                       expected);
        context
            .submit(kernel, {.range = range, .device = context.device("model0")}, n, input, found)
            .wait();
        EXPECT_TRUE(contents(found) == contents(expected)) << body;
        EXPECT_GT(model->launches.exchange(0), 3) << body;
    }

    Buffer<int> x{context, n, n};
};

TEST_F(LargeJob, IsCutAlongRows) {
    expect_same_on_model("y[j * n + i] = x[max(j - 1, 0) * n + i] + x[j * n + min(i + 1, n - 1)];",
                         {n, n}, x);
    expect_same_on_model("y[i] = 2 * x[n * n - 1 - i];", n * n, x);
}

TEST_F(LargeJob, IsCutAlongColumns) {
    const std::string sums =
        "if (get_local_size(0) == 0) return; int sum = 0;"
        "for (int r = 0; r < n; ++r) y[r * n + i] = sum += x[r * n + max(i - 1, 0)];";
    const auto kernel = kernel_of(sums);
    const Buffer<int> found(context, n, n);
    context.submit(kernel, {.range = n, .group = 8, .device = context.device("model0")}, n, x,
                   found);
    for (int col = 0; col < n; ++col) {
        ASSERT_EQ(found.read()[((n - 1) * n) + col],
                  (n * std::max(col - 1, 0)) + (n * n * (n - 1) / 2))
            << col;
    }
}

TEST_F(LargeJob, WidensAFootprintThatLacksItsHalo) {
    expect_same_on_model("y[i] = x[min(i + 1, n * n - 1)];", n * n, x.each());
}

TEST_F(LargeJob, ChecksADeclaredFootprintThatItCannotProve) {
    expect_same_on_model("y[i] = x[x[i]];", n * n, x.each());
    const Buffer<int> y(context, n, n);
    const Job there{.range = n * n, .device = context.device("model0")};
    EXPECT_THAT(
        [&] { context.submit(kernel_of("y[i] = x[x[i] / 2];"), there, n, x.each(), y).wait(); },
        fails_with(EFAULT, "of argument 2 ('x'), which is outside its footprint"));
}

} // namespace
} // namespace het::test
