// SPDX-License-Identifier: MIT
#include "unit/source/compile.hpp"

namespace het::core::source {
namespace {

TEST(Ptx, IsMadeForVectorsOfHalves) {
    constexpr const char *text = R"(
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global T *x, global T *y) {
            y[get_global_id(0)] = radians(x[get_global_id(0)]);
        })";
    for (const std::string type : {"half2", "half3", "half4", "half8", "half16"}) {
        EXPECT_THAT(read(text, "-DT=" + type).ptx({.overlapping = false}, {32, 1, 1}, 90),
                    testing::HasSubstr("ld.global.nc"));
    }
}

} // namespace
} // namespace het::core::source
