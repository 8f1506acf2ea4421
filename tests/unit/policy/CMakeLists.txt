# SPDX-License-Identifier: MIT
het_test(policy cost_test.cpp heft_test.cpp split_test.cpp states_test.cpp store_test.cpp)
target_link_libraries(policy_test PRIVATE het_test_support PkgConfig::sqlite)
target_compile_definitions(policy_test PRIVATE HET_SHARED="${PROJECT_SOURCE_DIR}/../shared")
