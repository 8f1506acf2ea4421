# SPDX-License-Identifier: MIT
add_library(het_tiers STATIC balancer.cpp host_pages.cpp nodes.cpp tiers.cpp)
target_link_libraries(het_tiers PUBLIC het_base)
