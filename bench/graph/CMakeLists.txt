# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE growth.cpp overhead.cpp program.cpp)
if(NOT HET_SANITIZE)
  add_subdirectory(peers)
endif()

if(CMAKE_CUDA_COMPILER_LOADED)
  add_library(het_bench_graphs OBJECT chain.cpp cholesky.cpp gemm.cpp kernels.cu pageable.cpp
    spd_matrix.cpp stream.cpp)
  target_include_directories(het_bench_graphs PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(het_bench_graphs PRIVATE het fmt::fmt CUDA::cublas CUDA::cusolver
    CUDA::cudart_static)
  set_source_files_properties(spd_matrix.cpp PROPERTIES COMPILE_OPTIONS -O3)
  target_link_libraries(het-bench PRIVATE het_bench_graphs)
  target_compile_definitions(het-bench PRIVATE HET_BENCH_NVCC)
endif()
