# SPDX-License-Identifier: MIT
het_test(graphs THREADS events_test.cpp failures_test.cpp footprints_test.cpp fork_test.cpp
  full_device_test.cpp history_test.cpp memory_test.cpp promises_test.cpp random_test.cpp
  recording_test.cpp refusals_test.cpp rig.cpp threads_test.cpp unseen_test.cpp world.cpp)
target_link_libraries(graphs_test PRIVATE het_test_support)
