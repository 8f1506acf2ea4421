# SPDX-License-Identifier: MIT
find_package(nlohmann_json REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

add_executable(het-bench cpu.cpp harness.cpp main.cpp placement.cpp)
target_link_libraries(het-bench PRIVATE het fmt::fmt nlohmann_json::nlohmann_json PkgConfig::openblas
  Threads::Threads)
if(CUDAToolkit_FOUND)
  target_sources(het-bench PRIVATE gpu.cpp)
  target_compile_definitions(het-bench PRIVATE HET_BENCH_CUDA)
  target_link_libraries(het-bench PRIVATE CUDA::cublas CUDA::cudart_static)
endif()
# The bandwidth ceiling is plain loops, which must be vectorised to be one.
set_source_files_properties(cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)
