# SPDX-License-Identifier: MIT
het_test(device THREADS leases_test.cpp models_test.cpp setup_test.cpp)
target_link_libraries(device_test PRIVATE het_test_support)
