# SPDX-License-Identifier: MIT
het_test(compiler cache_test.cpp front_end_test.cpp helper_test.cpp ptx_test.cpp)
target_link_libraries(compiler_test PRIVATE het_source)
target_compile_definitions(compiler_test PRIVATE HET_PLUGINS="${PROJECT_BINARY_DIR}/lib/het")
add_dependencies(compiler_test het_plugins)

het_test(inference default_range_test.cpp inference_test.cpp random_kernel.cpp random_test.cpp)
target_link_libraries(inference_test PRIVATE het_test_support)
