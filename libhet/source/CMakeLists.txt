# SPDX-License-Identifier: MIT
add_library(het_source STATIC cache.cpp compiler.cpp contract.cpp helper.cpp report.cpp words.cpp)
target_link_libraries(het_source PUBLIC het_base PRIVATE PkgConfig::xxhash)
