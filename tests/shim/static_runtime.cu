// SPDX-License-Identifier: MIT
// Under a limit of 1 GiB: three times over, it takes most of that, launches 100 kernels and resets
// the device. It then says "done", and waits for the end of its input.
#include <cstdio>

#ifdef __CUDACC__
__global__ void count(int *total) { ++*total; }

int main() {
    constexpr std::size_t bytes = 700U << 20U;
    for (int round = 0; round < 3; ++round) {
        int *total = nullptr;
        int *more = nullptr;
        if (cudaMalloc(&total, bytes) != cudaSuccess ||
            cudaMalloc(&more, bytes) != cudaErrorMemoryAllocation) {
            return 2;
        }
        cudaMemset(total, 0, sizeof *total);
        for (int launch = 0; launch < 100; ++launch) {
            count<<<1, 1>>>(total);
        }
        int result = 0;
        cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
        if (result != 100 || cudaDeviceReset() != cudaSuccess) {
            return 3;
        }
    }
    std::puts("done");
    std::fflush(stdout);
    std::getchar();
}
#else
int main() { std::puts("built without nvcc"); }
#endif
