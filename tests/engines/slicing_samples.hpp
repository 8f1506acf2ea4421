// SPDX-License-Identifier: MIT
// Kernels that would notice being sliced, or being given a view.
#pragma once

#include <array>

namespace het::samples {

inline constexpr const char *opencl_kernels = R"(
#define ID(dim) get_global_id(dim)
size_t width(void);
size_t place(void) { return (ID(2) * get_global_size(1) + ID(1)) * width() + ID(0); }
size_t width(void) { return get_global_size(0); }

/// Three decimal digits for each dimension, and one for a dimension that doesn't exist.
#define PACK(f) (((f(3) * 1000 + f(2)) * 1000 + f(1)) * 1000 + f(0))

kernel void items(global ulong out[]) {
    global ulong *mine = out + 4 * place();
    mine[0] += PACK(get_global_id);
    mine[1] += PACK(get_global_size);
    mine[2] += PACK(get_global_offset);
    mine[3] += get_work_dim();
}

kernel void groups(global ulong (*out)[4]) {
    out[place()][0] += PACK(get_group_id);
    out[place()][1] += PACK(get_num_groups);
    out[place()][2] += PACK(get_local_id);
    out[place()][3] += PACK(get_local_size);
}

kernel void count(global uint *const out) { out[place()] += place(); }

/// Each group reverses its elements and adds their sum, through three kinds of local memory.
__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void mirror(local char *flags, global int *x, local int *copy) {
    local int sum;
    const uint item = get_local_id(0), other = get_local_size(0) - 1 - item;
    if (item == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    copy[item] = x[ID(0)];
    flags[item] = 1;
    atomic_add(&sum, copy[item]);
    barrier(CLK_LOCAL_MEM_FENCE);
    x[ID(0)] = copy[other] * flags[other] + sum;
}

kernel void add(global const int *a, constant int *b, global int *c) {
    c[ID(0)] = 0;
    c[ID(0)] += a[ID(0)] + b[0];
}

typedef float16 wide;
kernel void twice(global wide *x, global float *y) {
    x[ID(0)] *= 2;
    ((global float8 *)y)[ID(0)] = x[ID(0)].hi;
}

typedef struct { char tag; double weight; short tail; } record;
kernel void scalars(char a, record b, ushort c, float4 d, long e, global double *out) {
    out[0] = a; out[1] = b.tag; out[2] = b.weight; out[3] = b.tail; out[4] = c; out[5] = d.w;
    out[6] = e;
}
)";

inline constexpr const char *cuda_kernels = R"(
template <class V> __device__ unsigned long pack(V v) { return (v.z * 1000UL + v.y) * 1000 + v.x; }

__device__ unsigned long place() {
    const auto block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return block * blockDim.x + threadIdx.x;
}

__global__ void blocks(unsigned long *out) {
    out[2 * place()] += pack(blockIdx);
    out[2 * place() + 1] += pack(gridDim);
}

extern "C" __global__ void reverse(int *x, unsigned offset, int bias) {
    extern __shared__ char shared[];
    int *copy = reinterpret_cast<int *>(shared + offset);
    copy[threadIdx.x] = x[place()];
    __syncthreads();
    x[place()] = copy[blockDim.x - 1 - threadIdx.x] + bias;
}
)";

} // namespace het::samples
