# SPDX-License-Identifier: MIT
het_test(graph base_test.cpp geometry_test.cpp half_test.cpp jobs_test.cpp)
target_link_libraries(graph_test PRIVATE het_core)
