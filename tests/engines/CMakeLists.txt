# SPDX-License-Identifier: MIT
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
het_test(conformance ${sources})
target_link_libraries(conformance_test PRIVATE het_test_support)
