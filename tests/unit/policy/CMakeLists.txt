# SPDX-License-Identifier: MIT
het_test(policy cost_test.cpp store_test.cpp)
target_link_libraries(policy_test PRIVATE het_test_support PkgConfig::sqlite)
