// SPDX-License-Identifier: MIT
// What goes before and after cuSOLVER's factorization.

/// In place, and bit for bit. A block swaps a 32 x 32 tile below the diagonal with its mirror
/// image.
extern "C" __global__ void __launch_bounds__(threads) transpose(T *a, long pitch, int order) {
    if (blockIdx.x > blockIdx.y) {
        return;
    }
    __shared__ T lower[32][33], upper[32][33];
    const int lane = threadIdx.x % 32;
    const long down = blockIdx.y * 32L, across = blockIdx.x * 32L;
    const auto inside = [&](long row, long col) { return row < order && col < order; };
    for (int line = threadIdx.x / 32; line < 32; line += threads / 32) {
        if (inside(down + line, across + lane)) {
            lower[line][lane] = a[(down + line) * pitch + across + lane];
        }
        if (inside(across + line, down + lane)) {
            upper[line][lane] = a[(across + line) * pitch + down + lane];
        }
    }
    __syncthreads();
    for (int line = threadIdx.x / 32; line < 32; line += threads / 32) {
        if (inside(down + line, across + lane)) {
            a[(down + line) * pitch + across + lane] = upper[lane][line];
        }
        if (inside(across + line, down + lane)) {
            a[(across + line) * pitch + down + lane] = lower[lane][line];
        }
    }
}

/// One block. Writes the order of the first leading minor that isn't positive definite, or 0.
/// cuSOLVER's `info` doesn't count a NaN as a failure.
extern "C" __global__ void __launch_bounds__(threads)
    find_failure(const T *a, long pitch, int order, const int *info, int *status) {
    constexpr unsigned none = ~0U;
    __shared__ unsigned first;
    if (threadIdx.x == 0) {
        first = *info > 0 ? *info : none;
    }
    __syncthreads();
    unsigned mine = none;
#pragma unroll 8
    for (long i = threadIdx.x; i < order; i += threads) {
        mine = isnan(a[i * (pitch + 1)]) ? min(mine, unsigned(i + 1)) : mine;
    }
    atomicMin(&first, mine);
    __syncthreads();
    if (threadIdx.x == 0) {
        *status = first == none ? 0 : first;
    }
}
