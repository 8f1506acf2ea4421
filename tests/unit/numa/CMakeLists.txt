# SPDX-License-Identifier: MIT
het_test(numa map_test.cpp tiers_test.cpp)
target_link_libraries(numa_test PRIVATE het_test_support)

# tests/system/test_vm_numa.py runs it in the guest, so it stays out of build/tests.
pkg_check_modules(numa REQUIRED IMPORTED_TARGET numa)
add_executable(numa_guest_test guest_test.cpp)
set_target_properties(numa_guest_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/guest)
target_link_libraries(numa_guest_test PRIVATE het het_base PkgConfig::numa GTest::gmock GTest::gtest_main)
