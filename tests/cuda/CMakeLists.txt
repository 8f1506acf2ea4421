# SPDX-License-Identifier: MIT
het_portable_sources(beside_test.cu)
het_test(beside_cuda PLAIN beside_test.cu)
target_link_libraries(beside_cuda_test PRIVATE het)
