// SPDX-License-Identifier: MIT
// What het's own compiler promises beyond OpenCL: no access leaves its view, and nothing traps.
#include "engines/fixture.hpp"

#include <numeric>

namespace het::test {
namespace {

using testing::ElementsAre;

/// `body` has the global id i, the table t and the output y.
AnyKernel with_table(const std::string &body) {
    return AnyKernel::opencl(
        "k", "constant int primes[] = {2, 3, 5};"
             "kernel void k(global const int *t, global int *y, local int *shared) {"
             "const int i = get_global_id(0);" +
                 body + "}");
}

TEST_P(OwnCompiler, StopsAnAccessOutsideItsObject) {
    std::vector table{0, 1, 2, 100};
    const Buffer t(context(), table);
    for (const auto &[body, message] : std::vector<std::pair<const char *, const char *>>{
             {"y[t[i]] = 1;",
              "writes element 100 of argument 2 ('y'), which is outside its 1x100 view"},
             {"y[i] = t[-t[i] / 100];", "reads element -1 of argument 1 ('t')"},
             {"atomic_inc(y + t[i]);", "writes element 100"},
             {"y[i] = primes[t[i]];", "element 100 of the constant array 'primes', which has 3"},
             {"int own[8] = {0}; own[t[i]] = 1; y[i] = own[i];",
              "element 100 of array 'own', which has 8"},
             {"shared[t[i]] = 1; barrier(CLK_LOCAL_MEM_FENCE); y[i] = shared[0];",
              "byte 400 of argument 3 ('shared')"},
             {"*(t[i] < 50 ? y : (global int *)(size_t)t[i]) = 1;", "a work-item writes"}}) {
        Buffer<int> y(context(), 128);
        const auto kernel = with_table(body);
        EXPECT_THAT(
            [&] {
                context()
                    .submit(kernel, here({.range = 4}), t, y.tile(0, 0, 1, 100), Local{64})
                    .wait();
            },
            fails_with(EFAULT, message))
            << body;
        // A second job sees what the device holds.
        const Buffer<int> after(context(), 28);
        context().submit(with_table("y[i] = t[i];"), here({.range = 28}), y.tile(0, 100, 1, 28),
                         after, Local{4});
        EXPECT_THAT(after.read(), testing::Each(0)) << body;
    }
}

TEST_P(OwnCompiler, StopsALoopOnlyIfItLeavesItsView) {
    // The table has the first index, the step, the number of iterations and where to break.
    const auto sum = [&](const char *inside, std::vector<int> table) {
        table.resize(100, 1);
        const Buffer t(context(), table);
        const Buffer<int> y(context(), 40);
        const auto kernel =
            with_table(std::string("int sum = 0; for (int k = 0; k < t[2]; ++k) {") + inside +
                       "sum += t[t[0] + k * t[1]]; } y[i] = sum;");
        context().submit(kernel, here({.range = 40}), t, y, Local{4}).wait();
        return y.read()[39];
    };
    EXPECT_EQ(sum("", {4, 1, 96}), 96);
    EXPECT_EQ(sum("", {99, -5, 20}), 20);
    EXPECT_EQ(sum("", {-7, 1, 0}), 0);
    EXPECT_EQ(sum("if (k == t[3]) break;", {4, 1, 999, 96}), 96);
    EXPECT_EQ(sum("if (k >= t[3]) continue;", {4, 1, 999, 96}), 96);
    EXPECT_THAT([&] { sum("", {4, 1, 97}); }, fails_with(EFAULT, "reads element 100 of"));
    EXPECT_THAT([&] { sum("", {99, -5, 21}); }, fails_with(EFAULT, "reads element -1 of"));
    EXPECT_THAT([&] { sum("", {-1, 1, 9}); }, fails_with(EFAULT, "reads element -1 of"));
    // The last index wraps round to the first.
    EXPECT_THAT([&] { sum("", {4, 1 << 30, 5}); }, fails_with(EFAULT, "reads element"));
}

TEST_P(OwnCompiler, StopsAnAccessBetweenTheRowsOfAView) {
    std::vector table{1, 8, 11, 4};
    const Buffer t(context(), table);
    const Buffer<int> y(context(), 4, 8);
    const auto scatter = [&](std::uint64_t items) {
        context()
            .submit(with_table("y[t[i]] = 1;"), here({.range = items}), t, y.tile(1, 2, 2, 4),
                    Local{4})
            .wait();
    };
    scatter(3);
    EXPECT_THAT((std::array{y.read()[11], y.read()[18], y.read()[21]}), testing::Each(1));
    EXPECT_THAT([&] { scatter(4); },
                fails_with(EFAULT, "element 4 of argument 2 ('y'), which is outside its 2x4 view"));
}

TEST_P(OwnCompiler, StopsAWriteToWhatIsPassedToBeRead) {
    if (is("accel")) {
        GTEST_SKIP() << "an accel device writes only its own copy";
    }
    const Buffer<int> t(context(), 4);
    const Buffer<int> y(context(), 4);
    const auto run = [&](const char *body) {
        context().submit(with_table(body), here({.range = 4}), t, y.as(HET_READ), Local{4}).wait();
    };
    run("if (t[i]) y[i] = 1;");
    EXPECT_THAT([&] { run("if (!t[i]) y[i] = 1;"); },
                fails_with(EFAULT, "is passed only to be read"));
    EXPECT_THAT([&] { run("y[i] = 1;"); }, fails_with(EINVAL, "can't be only an input"));
    EXPECT_THAT(y.read(), testing::Each(0));
}

TEST_P(OwnCompiler, DividesByZeroAsByOne) {
    std::vector table{0, -1, 2, 0};
    const Buffer<int> y(context(), 4);
    context().submit(with_table("y[i] = INT_MIN / t[i] + 7 % t[i] + (int)(8UL / t[3]);"),
                     here({.range = 4}), Buffer(context(), table), y, Local{4});
    EXPECT_THAT(contents(y), ElementsAre(INT_MIN + 8, INT_MIN + 8, (INT_MIN / 2) + 9, INT_MIN + 8));
}

TEST_P(OwnCompiler, HasLargePrivateArrays) {
    const auto kernel = AnyKernel::opencl("k", R"(kernel void k(global int *y) {
        const int i = get_global_id(0);
        int own[8192];
        for (int k = 0; k < 8192; ++k) own[k] = k + y[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        y[i] = own[(y[i] + i) % 8192];
    })");
    const Buffer<int> y(context(), 256);
    context().submit(kernel, here({.range = 256}), y);
    std::vector<int> expected(256);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(contents(y), expected);
}

TEST_P(OwnCompiler, ComputesWithHalves) {
    const auto kernel = AnyKernel::opencl("k", R"(
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half *h, global float *y) {
            const half4 v = convert_half4((int4)(1, 4, 9, 2049) + (int)get_global_id(0));
            vstore4(sqrt(v) * (half)2, 0, h);
            y[0] = h[2] + fmax(h[0], h[1]);
            y[1] = v.w;
            y[2] = convert_half_rtp(2049 + y[2]) + isless(v, (half4)5).y;
        })");
    const Buffer<float> y(context(), 3);
    context().submit(kernel, here({.range = 1}), Buffer<std::uint16_t>(context(), 4), y);
    EXPECT_THAT(contents(y), ElementsAre(10, 2048, 2048));
}

TEST_P(OwnCompiler, Prints) {
    const auto kernel = AnyKernel::opencl("k", R"(kernel void k(float x) {
        const int i = get_global_id(0);
        if (i == 5) printf("%3d|%-4s|%.2f|%v2hlf|%#v4hhx|%c|%lu|100%%\n", -i, x > 0 ? "yes" : "no", x, (float2)(x, 2),
                           (uchar4)(1, 2, 3, 255), 'a' + i, 1UL << 40);
    })");
    if (is("accel")) {
        EXPECT_THAT([&] { context().submit(kernel, here({.range = 40}), 1.5F).wait(); },
                    testing::ThrowsMessage<Error>(testing::HasSubstr("calls printf")));
        return;
    }
    testing::internal::CaptureStdout();
    context().submit(kernel, here({.range = 40}), 1.5F).wait();
    EXPECT_EQ(testing::internal::GetCapturedStdout(),
              " -5|yes |1.50|1.500000,2.000000|0x1,0x2,0x3,0xff|f|1099511627776|100%\n");

    testing::internal::CaptureStdout();
    context()
        .submit(AnyKernel::opencl(
                    "k", R"(kernel void k() { printf("%d\n", (int)get_global_id(0) & 1); })"),
                here({.range = 70000}))
        .wait();
    const std::string text = testing::internal::GetCapturedStdout();
    EXPECT_EQ(std::ranges::count(text, '\n'), 65536 + 1);
    EXPECT_THAT(text.substr(text.size() - 100), testing::HasSubstr("the rest is left out"));
}

/// Each has barriers, or paths that neighbouring work-items take differently, or both.
constexpr std::array group_bodies{
    R"(local int part[64];
       part[lid] = x[id];
       for (int s = 32; s > 0; s >>= 1) {
           barrier(CLK_LOCAL_MEM_FENCE);
           if (lid < s && lid + s < size) part[lid] += part[lid + s];
       }
       barrier(CLK_LOCAL_MEM_FENCE);
       y[id] = part[0] - lid;)",
    R"(local int ring[64];
       int a = x[id], b = lid, own[4] = {1, 2, 3, 4};
       for (int round = 0; round < 2 + (x[first] & 3); ++round) {
           ring[lid] = a;
           barrier(CLK_LOCAL_MEM_FENCE);
           const int c = ring[(lid + round) % size];
           for (int k = 0; k < (c & 3); ++k) own[(k + b) & 3] ^= c >> k;
           a = b; b = c;
           if (round & 1) barrier(CLK_LOCAL_MEM_FENCE); else { b ^= 1; barrier(CLK_LOCAL_MEM_FENCE); }
       }
       y[id] = a ^ b ^ own[0] ^ own[1] >> 1 ^ own[2] >> 2 ^ own[3] >> 3;)",
    R"(local int counts[4];
       if (lid == 0) counts[0] = counts[1] = counts[2] = counts[3] = 0;
       y[id] = x[id] >> 4;
       barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
       atomic_add(counts + (x[id] & 3), 1);
       const int other = y[first];
       barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
       y[id] = other + counts[lid & 3];)",
    R"(uint v = x[id];
       switch (v & 7) {
       case 0: v += 3;
       case 1: v *= 5; break;
       case 2: goto inside;
       case 5: y[id] = -1; return;
       }
       while (v % 7 != 0) { v += as_uchar4(v).z; inside: v = v / 3 + 1; if (v < 9) break; }
       const struct { char c; long l; } pairs[] = {{1, v}, {2, 5}, {lid, 7}};
       y[id] = pairs[v % 3].c + pairs[v % 3].l / (lid + 1) + as_int((short2)(v, lid));)"};

TEST_P(OwnCompiler, RunsGroupsAsPoclDoes) {
    if (is("accel")) {
        GTEST_SKIP() << "PoCL would take minutes to compile in an emulated guest";
    }
    auto values = random_values<int>(960, 1);
    std::ranges::for_each(values, [](int &value) { value >>= 8; });
    for (const char *body : group_bodies) {
        const auto kernel = AnyKernel::opencl(
            "k", std::string(R"(kernel void k(global const int *x, global int *y) {
            const int size = get_local_size(0) * get_local_size(1), lid = get_local_id(1) * get_local_size(0) + get_local_id(0);
            const int first = (get_group_id(1) * get_num_groups(0) + get_group_id(0)) * size, id = first + lid;)") +
                     body + "}");
        for (const Range &group : {Range{20, 3}, Range{16, 2}, Range{1, 4}}) {
            const auto run = [&](Context &on, const Device &where) {
                const Buffer<int> y(on, values.size());
                on.submit(kernel, {.range = {80, 12}, .group = group, .device = where},
                          Buffer(on, values), y);
                return contents(y);
            };
            EXPECT_TRUE(run(context(), device()) ==
                        run(reference_context(), reference_context().device("cpu0/opencl")))
                << group.sizes[0] << " wide: " << body;
        }
    }
}

} // namespace
} // namespace het::test
