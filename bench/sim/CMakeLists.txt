# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE planner.cpp scale.cpp)
target_link_libraries(het-bench PRIVATE het_sim)
set_source_files_properties(planner.cpp TARGET_DIRECTORY het-bench PROPERTIES
  COMPILE_DEFINITIONS HET_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
add_dependencies(het-bench het_cli)
if(CMAKE_CUDA_COMPILER_LOADED)
  target_sources(het-bench PRIVATE silicon.cpp)
endif()
