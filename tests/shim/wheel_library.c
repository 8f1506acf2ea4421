// SPDX-License-Identifier: MIT
#include <cuda.h>

// NOLINTNEXTLINE(misc-use-internal-linkage): found with dlsym()
CUresult launch_from_wheel(CUfunction kernel, void **arguments) {
    CUresult result = cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
    return result != CUDA_SUCCESS ? result : cuStreamSynchronize(NULL);
}
