# SPDX-License-Identifier: MIT
het_test(opencl_c preprocessor_test.cpp signature_test.cpp slicing_test.cpp)
target_link_libraries(opencl_c_test PRIVATE het_opencl_c)

het_test(opencl_engine engine_test.cpp)
target_link_libraries(opencl_engine_test PRIVATE het_opencl)
