# SPDX-License-Identifier: MIT
het_test(sim machine_test.cpp planner_test.cpp pricing_test.cpp runtime_test.cpp
  same_placements_test.cpp)
target_link_libraries(sim_test PRIVATE het_sim het_test_support)
