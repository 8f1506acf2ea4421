# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE opencl.cpp)

add_executable(het-plain-opencl plain.cpp ../harness.cpp)
target_link_libraries(het-plain-opencl PRIVATE het_bench_peer fmt::fmt)
add_dependencies(het-bench het-plain-opencl het-icd)
