# SPDX-License-Identifier: MIT

# From CUDA source to a cubin. It needs neither a GPU nor the driver.
add_library(het_nvrtc STATIC cuda_variant.cpp nvrtc.cpp)
target_link_libraries(het_nvrtc PUBLIC het_source PRIVATE CUDA::nvrtc)

add_library(het_cuda_source STATIC cuda_program.cpp module.cpp opencl_programs.cpp)
target_link_libraries(het_cuda_source PUBLIC het_cuda_driver PRIVATE het_nvrtc het_portable)
