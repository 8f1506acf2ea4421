# SPDX-License-Identifier: MIT
add_library(het_board STATIC layout.cpp reader.cpp writer.cpp)
target_link_libraries(het_board PUBLIC het_base)
