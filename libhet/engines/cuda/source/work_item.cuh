// SPDX-License-Identifier: MIT
// Work-items, barriers and atomics. The ids are those of one launch, which slicing then corrects.

namespace __het {

template <class V> ulong along(uint dim, V value, ulong beyond) {
    return dim == 0 ? value.x : dim == 1 ? value.y : dim == 2 ? value.z : beyond;
}

inline ulong get_local_size(uint dim) { return along(dim, dim3(__HET_GROUP), 1); }
inline ulong get_local_id(uint dim) { return along(dim, threadIdx, 0); }
inline ulong get_group_id(uint dim) { return along(dim, blockIdx, 0); }
inline ulong get_global_id(uint dim) {
    return uint(get_group_id(dim) * get_local_size(dim) + get_local_id(dim));
}

inline void barrier(uint) { __syncthreads(); }
inline void mem_fence(uint) { __threadfence(); }
inline void read_mem_fence(uint) { __threadfence(); }
inline void write_mem_fence(uint) { __threadfence(); }

using CudaLong = long long;
using CudaUlong = unsigned long long;

// Ordered is CUDA's name for T. Bits is that for its operations in which the sign doesn't matter.
#define __HET_ATOMIC(name, T, As, call, operand)                                                   \
    inline T name(volatile T *p, T value) { return call((As *)p, operand); }
#define __HET_ATOMICS(prefix, T, Ordered, Bits)                                                    \
    __HET_ATOMIC(prefix##_add, T, Bits, atomicAdd, Bits(value))                                    \
    __HET_ATOMIC(prefix##_sub, T, Bits, atomicAdd, -Bits(value))                                   \
    __HET_ATOMIC(prefix##_xchg, T, Bits, atomicExch, Bits(value))                                  \
    __HET_ATOMIC(prefix##_and, T, Bits, atomicAnd, Bits(value))                                    \
    __HET_ATOMIC(prefix##_or, T, Bits, atomicOr, Bits(value))                                      \
    __HET_ATOMIC(prefix##_xor, T, Bits, atomicXor, Bits(value))                                    \
    __HET_ATOMIC(prefix##_min, T, Ordered, atomicMin, Ordered(value))                              \
    __HET_ATOMIC(prefix##_max, T, Ordered, atomicMax, Ordered(value))                              \
    inline T prefix##_inc(volatile T *p) { return prefix##_add(p, T(1)); }                         \
    inline T prefix##_dec(volatile T *p) { return prefix##_sub(p, T(1)); }                         \
    inline T prefix##_cmpxchg(volatile T *p, T expected, T value) {                                \
        return atomicCAS((Bits *)p, Bits(expected), Bits(value));                                  \
    }

__HET_ATOMICS(atomic, int, int, uint)
__HET_ATOMICS(atomic, uint, uint, uint)
__HET_ATOMICS(atom, int, int, uint)
__HET_ATOMICS(atom, uint, uint, uint)
__HET_ATOMICS(atom, long, CudaLong, CudaUlong)
__HET_ATOMICS(atom, ulong, CudaUlong, CudaUlong)
__HET_ATOMIC(atomic_xchg, float, float, atomicExch, value)

} // namespace __het
