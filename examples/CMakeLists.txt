# SPDX-License-Identifier: MIT
het_portable_sources(saxpy.cpp)
add_executable(example-saxpy saxpy.cpp)
target_link_libraries(example-saxpy PRIVATE het)

find_package(CLI11 REQUIRED)
add_executable(het-cholesky cholesky_main.cpp cholesky_run.cpp cholesky_system.cpp)
target_link_libraries(het-cholesky PRIVATE het het_npy het_text CLI11::CLI11)

add_executable(example-scale scale.c)
target_link_libraries(example-scale PRIVATE het)

pkg_check_modules(libdrm REQUIRED libdrm) # for drm.h alone
add_executable(example-ioctls ioctls.c)
target_include_directories(example-ioctls PRIVATE ${PROJECT_SOURCE_DIR}/uapi)
target_include_directories(example-ioctls SYSTEM PRIVATE ${libdrm_INCLUDE_DIRS})

add_subdirectory(gpt2)

add_dependencies(het_programs example-ioctls example-saxpy example-scale het-cholesky het-gpt2)

if(NOT HET_SANITIZE)
  add_executable(example-cookbook cookbook.cpp)
  target_link_libraries(example-cookbook PRIVATE het)
endif()

if(MPI_FOUND)
  add_executable(het-cholesky-mpi cholesky_mpi.cpp cholesky_system.cpp)
  target_link_libraries(het-cholesky-mpi PRIVATE het het_npy CLI11::CLI11 MPI::MPI_CXX)
  add_dependencies(het_programs het-cholesky-mpi)
endif()
