# SPDX-License-Identifier: MIT
add_library(het_test_support STATIC context.cpp model_device.cpp)
# One file has the API's names and the other the runtime's.
set_target_properties(het_test_support PROPERTIES UNITY_BUILD OFF)
target_include_directories(het_test_support PUBLIC ..)
target_link_libraries(het_test_support PUBLIC het_core GTest::gmock)
add_dependencies(het_test_support het_plugins)
