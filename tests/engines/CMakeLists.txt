# SPDX-License-Identifier: MIT
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
het_portable_sources(functors.cu)
het_test(conformance PLAIN ${sources} functors.cu)
target_link_libraries(conformance_test PRIVATE het_test_support)
# opencl_faults.cpp replaces this function for the OpenCL engine.
target_link_options(conformance_test PRIVATE LINKER:--export-dynamic-symbol=clEnqueueNDRangeKernel)
