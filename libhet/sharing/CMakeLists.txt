# SPDX-License-Identifier: MIT
add_library(het_board STATIC layout.cpp memory_ledger.cpp program.cpp reader.cpp session.cpp
  policy_overrides.cpp writer.cpp)
target_link_libraries(het_board PUBLIC het_base PRIVATE ${CMAKE_DL_LIBS})

add_library(het_config STATIC config.cpp)
target_link_libraries(het_config PUBLIC het_base PRIVATE het_document)
