# SPDX-License-Identifier: MIT
het_portable_sources(saxpy.cpp)
add_executable(example-saxpy saxpy.cpp)
target_link_libraries(example-saxpy PRIVATE het)

find_package(CLI11 REQUIRED)
add_executable(het-cholesky cholesky_main.cpp cholesky_run.cpp cholesky_system.cpp)
target_link_libraries(het-cholesky PRIVATE het het_npy het_text CLI11::CLI11)

add_executable(example-scale scale.c)
target_link_libraries(example-scale PRIVATE het)
