# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE first.cpp)

add_executable(het-first-calls calls.cpp)
target_link_libraries(het-first-calls PRIVATE het fmt::fmt ${CMAKE_DL_LIBS})
add_dependencies(het-bench het-first-calls)
