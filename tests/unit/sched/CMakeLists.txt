# SPDX-License-Identifier: MIT
het_test(sched scheduler_test.cpp slices_test.cpp)
target_link_libraries(sched_test PRIVATE het_policy)
