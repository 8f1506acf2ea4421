# SPDX-License-Identifier: MIT
find_package(nlohmann_json REQUIRED)
het_test(trace trace_test.cpp)
target_link_libraries(trace_test PRIVATE het_test_support nlohmann_json::nlohmann_json)
