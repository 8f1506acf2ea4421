# SPDX-License-Identifier: MIT
het_portable_sources(load.cu)
add_executable(het-sharing-worker load.cu worker.cpp)
target_link_libraries(het-sharing-worker PRIVATE het fmt::fmt)

target_sources(het-bench PRIVATE crew.cpp sharing.cpp)
target_link_libraries(het-bench PRIVATE het_board)
add_dependencies(het-bench het-sharing-worker het-schedd)
