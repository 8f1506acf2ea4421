# SPDX-License-Identifier: MIT
het_test(opencl_engine engine_test.cpp)
target_link_libraries(opencl_engine_test PRIVATE het_opencl)
target_compile_definitions(opencl_engine_test PRIVATE HET_PLUGINS="${PROJECT_BINARY_DIR}/lib/het")
add_dependencies(opencl_engine_test het_plugins)
