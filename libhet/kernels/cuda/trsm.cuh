// SPDX-License-Identifier: MIT
// Forward substitution with a lower triangle of at most `block_order` rows. A warp keeps whole
// vectors in its registers and passes each solved element round, so no step needs a barrier.

constexpr int warps = threads / 32;
constexpr int tiles = block_order / 32;
constexpr int per_warp = block_vectors / warps;

/// Of a 32 x 32 tile on or below the diagonal.
__device__ constexpr int place(int down, int across) { return down * (down + 1) / 2 + across; }

/// Solves m x = v in place for each vector v. Steps count elements, and may be negative.
extern "C" __global__ void __launch_bounds__(threads)
    substitute(const T *m, long row_step, long col_step, int order, T *vectors, long vector_step,
               long element_step, long count) {
    __shared__ T below[place(tiles, 0)][32][33];
    __shared__ T reciprocal[block_order];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const long first = (long(blockIdx.x) * warps + warp) * per_warp;
    const auto exists = [&](int v, int tile) {
        return first + v < count && tile * 32 + lane < order;
    };
    const auto element = [&](int v, int tile) -> T & {
        return vectors[(first + v) * vector_step + (tile * 32 + lane) * element_step];
    };

    T x[per_warp][tiles];
#pragma unroll
    for (int v = 0; v < per_warp; ++v) {
#pragma unroll
        for (int tile = 0; tile < tiles; ++tile) {
            x[v][tile] = exists(v, tile) ? element(v, tile) : 0;
        }
    }
    // Neighbouring lanes load neighbouring addresses, whichever way the triangle is stored.
    const bool by_rows = abs(col_step) == 1;
#pragma unroll
    for (int down = 0; down < tiles; ++down) {
#pragma unroll
        for (int across = 0; across <= down; ++across) {
#pragma unroll
            for (int turn = 0; turn < 32 / warps; ++turn) {
                const int line = warp + turn * warps;
                const int i = by_rows ? line : lane, j = by_rows ? lane : line;
                const int row = down * 32 + i, col = across * 32 + j;
                below[place(down, across)][i][j] =
                    row < order && col < row ? m[row * row_step + col * col_step] : 0;
            }
        }
    }
    if (const int i = threadIdx.x; i < block_order) {
        reciprocal[i] = i < order ? 1 / m[i * (row_step + col_step)] : 0;
    }
    __syncthreads();

#pragma unroll
    for (int across = 0; across < tiles; ++across) {
        if (across * 32 >= order) {
            break;
        }
        const T scale = reciprocal[across * 32 + lane];
#pragma unroll 8
        for (int j = 0; j < 32; ++j) {
            T solved[per_warp];
#pragma unroll
            for (int v = 0; v < per_warp; ++v) {
                solved[v] = __shfl_sync(~0U, x[v][across] * scale, j);
            }
#pragma unroll
            for (int down = across; down < tiles; ++down) {
                const T factor = below[place(down, across)][lane][j];
#pragma unroll
                for (int v = 0; v < per_warp; ++v) {
                    // Zero times an infinite solution would spoil the elements before it.
                    if (down > across || lane > j) {
                        x[v][down] -= factor * solved[v];
                    }
                }
            }
        }
#pragma unroll
        for (int v = 0; v < per_warp; ++v) {
            if (exists(v, across)) {
                element(v, across) = x[v][across] * scale;
            }
        }
    }
}
