# SPDX-License-Identifier: MIT
het_test(runtime THREADS arguments_test.cpp failures_test.cpp order_test.cpp placement_test.cpp pool_test.cpp
  slices_test.cpp)
target_link_libraries(runtime_test PRIVATE het_test_support)
