# SPDX-License-Identifier: MIT

# From source to a cubin. It needs neither a GPU nor the driver.
add_library(het_nvrtc STATIC cache.cpp cuda_variant.cpp library.cpp nvrtc.cpp traits.cpp translate.cpp)
target_link_libraries(het_nvrtc PUBLIC het_opencl_c het_ptx PRIVATE CUDA::nvrtc PkgConfig::xxhash)
het_embed(het_nvrtc convert.cuh integer.cuh language.cuh math.cuh vector.cuh work_item.cuh)

add_library(het_cuda_source STATIC module.cpp programs.cpp)
target_link_libraries(het_cuda_source PUBLIC het_cuda_driver PRIVATE het_nvrtc het_portable)
