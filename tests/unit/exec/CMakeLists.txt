# SPDX-License-Identifier: MIT
het_test(exec THREADS commands_test.cpp context_test.cpp queues_test.cpp)
target_link_libraries(exec_test PRIVATE het_test_support)
