# SPDX-License-Identifier: MIT
find_package(OpenCL REQUIRED)
add_library(het_bench_peer STATIC peer.cpp workloads.cpp)
het_embed(het_bench_peer kernels.cl)
target_link_libraries(het_bench_peer PUBLIC het het_opencl)
target_include_directories(het_bench_peer PUBLIC ..)

add_library(het_bench_source OBJECT overheads.cpp speed.cpp)
target_link_libraries(het_bench_source PUBLIC het_bench_peer)
target_link_libraries(het-bench PRIVATE het_bench_source)
