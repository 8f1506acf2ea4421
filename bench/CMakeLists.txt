# SPDX-License-Identifier: MIT
find_package(nlohmann_json REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

add_executable(het-bench cpu.cpp harness.cpp main.cpp placement.cpp
  suite/problem.cpp suite/suite.cpp suite/way.cpp)
target_link_libraries(het-bench PRIVATE het fmt::fmt nlohmann_json::nlohmann_json PkgConfig::openblas
  Threads::Threads)
target_sources(het-bench PRIVATE energy.cpp)
target_link_libraries(het-bench PRIVATE het_energy)
if(CUDAToolkit_FOUND)
  target_sources(het-bench PRIVATE gpu.cpp)
  target_compile_definitions(het-bench PRIVATE HET_BENCH_CUDA)
  target_link_libraries(het-bench PRIVATE CUDA::cublas CUDA::cudart_static)
endif()
# The bandwidth ceiling is plain loops, which must be vectorised to be one.
set_source_files_properties(cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)

# The CPU is a fair rival only if the suite's functors are vectorised.
het_portable_sources(suite/workloads.cu suite/plain.cu)
add_library(het_bench_workloads OBJECT suite/workloads.cu suite/plain.cu)
target_link_libraries(het_bench_workloads PRIVATE het)
set(vectorised -fno-math-errno)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND vectorised -march=x86-64-v3)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC would unroll a loop over eight lanes first, and then vectorise the one around it with shuffles.
  list(APPEND vectorised --param=max-completely-peel-times=4)
endif()
if(CMAKE_CUDA_COMPILER_LOADED)
  list(TRANSFORM vectorised PREPEND -Xcompiler=)
endif()
# nvcc takes only one level of optimisation, so the project's is replaced.
get_target_property(options het_bench_workloads COMPILE_OPTIONS)
list(TRANSFORM options REPLACE ^-O2$ -O3)
set_target_properties(het_bench_workloads PROPERTIES COMPILE_OPTIONS "${options};${vectorised}")
target_link_libraries(het-bench PRIVATE het_bench_workloads)
if(CMAKE_CUDA_COMPILER_LOADED)
  set_source_files_properties(suite/plain.cu PROPERTIES COMPILE_OPTIONS -Xcompiler=-fopenmp)
  target_link_options(het-bench PRIVATE -fopenmp)
endif()
configure_file(gemm_peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/het-peer-gemm.py COPYONLY)

add_subdirectory(driver)
add_subdirectory(exec)
add_subdirectory(first)
add_subdirectory(gpt2)
add_subdirectory(graph)
add_subdirectory(opencl)
add_subdirectory(sharing)
add_subdirectory(sim)
add_subdirectory(source)
