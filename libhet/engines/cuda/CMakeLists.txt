# SPDX-License-Identifier: MIT
add_library(het_cuda_driver STATIC driver.cpp)
target_link_libraries(het_cuda_driver PUBLIC het_base CUDA::cuda_driver)

add_subdirectory(ptx)
add_subdirectory(source)

het_plugin(cuda device.cpp device_clock.cpp fences.cpp graph.cpp staging.cpp)
target_link_libraries(het-cuda PRIVATE het_cuda_source het_cuda_driver)

het_plugin(cuda-kernels ../../kernels/cuda/dense.cpp)
target_link_libraries(het-cuda-kernels PRIVATE het_cuda_driver CUDA::cublas CUDA::cusolver)
