# SPDX-License-Identifier: MIT
het_test(npy npy_test.cpp)
target_link_libraries(npy_test PRIVATE het_npy)
