# SPDX-License-Identifier: MIT
add_library(het_source STATIC cache.cpp compiler.cpp helper.cpp
  ../engines/source/contract.cpp ../engines/source/report.cpp ../engines/source/words.cpp)
target_link_libraries(het_source PUBLIC het_base PRIVATE PkgConfig::xxhash)
