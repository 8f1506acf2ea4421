# SPDX-License-Identifier: MIT
het_test(policy cost_test.cpp heft_test.cpp split_test.cpp states_test.cpp store_test.cpp)
target_link_libraries(policy_test PRIVATE het_test_support PkgConfig::sqlite)
set_source_files_properties(states_test.cpp PROPERTIES
  COMPILE_DEFINITIONS HET_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
