# SPDX-License-Identifier: MIT
het_test(random_kernels random_kernel.cpp random_test.cpp)
target_link_libraries(random_kernels_test PRIVATE het_test_support)
