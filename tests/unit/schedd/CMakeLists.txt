# SPDX-License-Identifier: MIT
het_test(schedd schedd_test.cpp)
target_link_libraries(schedd_test PRIVATE het_schedd)
