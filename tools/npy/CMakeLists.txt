# SPDX-License-Identifier: MIT
add_library(het_npy STATIC array.cpp header.cpp output.cpp read.cpp)
target_include_directories(het_npy PUBLIC ..)
target_link_libraries(het_npy PUBLIC het_base)
