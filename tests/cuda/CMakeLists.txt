# SPDX-License-Identifier: MIT
het_portable_sources(beside_test.cu)
het_test(beside_cuda PLAIN beside_test.cu)
target_link_libraries(beside_cuda_test PRIVATE het)

# tests/system/test_other_cuda.py preloads it.
add_library(het-test-other-cuda MODULE other_stack.c)
target_link_libraries(het-test-other-cuda PRIVATE ${CMAKE_DL_LIBS})
