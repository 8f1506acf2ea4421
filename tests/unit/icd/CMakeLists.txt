# SPDX-License-Identifier: MIT
find_package(OpenCL REQUIRED)
het_test(icd THREADS errors_test.cpp events_test.cpp memory_test.cpp program_test.cpp)
target_compile_definitions(icd_test PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(icd_test PRIVATE OpenCL::OpenCL)
add_dependencies(icd_test het-icd)
