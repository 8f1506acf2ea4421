# SPDX-License-Identifier: MIT
add_library(het_cuda_driver STATIC driver.cpp launcher.cpp pageable/block.cpp)
target_link_libraries(het_cuda_driver PUBLIC het_base CUDA::cuda_driver)


add_subdirectory(source)

het_plugin(cuda callback.cpp device.cpp device_clock.cpp fences.cpp graph.cpp graph_builder.cpp
  launch_batch.cpp memory_pool.cpp
  ../cpu/cores.cpp pageable/copiers.cpp pageable/pins.cpp pageable/staging.cpp)
target_link_libraries(het-cuda PRIVATE het_cuda_source het_cuda_driver)

add_subdirectory(../../kernels/cuda kernels)
