# SPDX-License-Identifier: MIT
het_test(numa map_test.cpp)
target_link_libraries(numa_test PRIVATE het_test_support)
