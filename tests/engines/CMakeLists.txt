# SPDX-License-Identifier: MIT
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
het_portable_sources(functors.cu)
het_test(conformance PLAIN ${sources} functors.cu)
target_link_libraries(conformance_test PRIVATE het_test_support)
