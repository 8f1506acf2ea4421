# SPDX-License-Identifier: MIT
het_plugin(cuda-kernels blas.cpp mixed_gemm.cpp own_kernels.cpp plugin.cpp potrf.cpp products.cpp trsm.cpp)
target_link_libraries(het-cuda-kernels PRIVATE het_cuda_driver het_nvrtc CUDA::cublas CUDA::cusolver)
het_embed(het-cuda-kernels potrf.cuh trsm.cuh)
