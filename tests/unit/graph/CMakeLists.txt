# SPDX-License-Identifier: MIT
het_test(graph geometry_test.cpp)
target_link_libraries(graph_test PRIVATE het_core)
