# SPDX-License-Identifier: MIT
find_package(OpenCL REQUIRED)
add_library(het_bench_source OBJECT overheads.cpp peer.cpp speed.cpp workloads.cpp)
het_embed(het_bench_source kernels.cl)
target_link_libraries(het_bench_source PRIVATE het het_opencl)
target_include_directories(het_bench_source PRIVATE ..)
target_link_libraries(het-bench PRIVATE het_bench_source)
