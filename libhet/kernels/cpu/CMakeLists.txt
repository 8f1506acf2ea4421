# SPDX-License-Identifier: MIT
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)

het_plugin(cpu-kernels blas.cpp gemm_i8.cpp plugin.cpp rows.cpp streaming.cpp)
target_link_libraries(het-cpu-kernels PRIVATE PkgConfig::openblas PkgConfig::highway)
# Highway has a file include itself for each instruction set.
set_target_properties(het-cpu-kernels PROPERTIES UNITY_BUILD OFF)
# Arrays of vectors need a size that is known when compiling.
target_compile_definitions(het-cpu-kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
