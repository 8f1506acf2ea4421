# SPDX-License-Identifier: MIT
het_test(schedd THREADS arbiter_test.cpp leases_test.cpp schedd_test.cpp trust_test.cpp)
target_link_libraries(schedd_test PRIVATE het_schedd het_test_support)

add_executable(het-test-probe probe_guest.cpp)
target_link_libraries(het-test-probe PRIVATE het het_board het_probe GTest::gtest_main)

# A program with a steady load, for the system tests.
add_executable(het-test-load load.cpp)
target_link_libraries(het-test-load PRIVATE het)
