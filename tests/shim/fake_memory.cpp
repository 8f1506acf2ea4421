// SPDX-License-Identifier: MIT
// The fake driver's memory. A GPU has 16 GiB, and a pool reserves it in steps of 32 MiB.
#include "fake_gpu.hpp"

struct CUmemPoolHandle_st {
    std::size_t in_use = 0;
    std::size_t reserved = 0;
    bool keeps = false; ///< it has a release threshold

    [[nodiscard]] std::size_t needed() const { return ((in_use + step - 1) / step) * step; }
    void trim() { reserved = needed(); }

    static constexpr std::size_t step = 32U << 20U;
};

namespace {

constexpr std::size_t gpu_bytes = std::size_t{16} << 30U;

struct Block {
    std::size_t bytes;
    CUmemoryPool pool;
};

struct Memory {
    std::list<CUmemPoolHandle_st> pools{2}; ///< the first are the default ones
    std::map<CUdeviceptr, Block> blocks;
    std::map<CUdeviceptr, CUmemGenericAllocationHandle> mappings;
};

Memory &memory() {
    static Memory &only = *new Memory;
    return only;
}

CUmemoryPool default_pool(CUdevice device) { return &*std::next(memory().pools.begin(), device); }

/// It takes the lowest free address, so that addresses are soon used again.
CUresult allocate(CUdeviceptr *address, std::size_t bytes, CUmemoryPool pool = nullptr) {
    const fake::Driver driver;
    if (bytes > gpu_bytes) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    for (*address = gpu_bytes; !memory().blocks.try_emplace(*address, Block{bytes, pool}).second;) {
        *address += gpu_bytes;
    }
    if (pool != nullptr) {
        pool->in_use += bytes;
        pool->reserved = std::max(pool->reserved, pool->needed());
    }
    return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address) {
    const fake::Driver driver;
    const auto block = memory().blocks.extract(address);
    if (block && block.mapped().pool != nullptr) {
        block.mapped().pool->in_use -= block.mapped().bytes;
    }
    return block ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

} // namespace

void fake::on_synchronize() {
    for (CUmemPoolHandle_st &pool : memory().pools) {
        if (!pool.keeps) {
            pool.trim();
        }
    }
}

// NOLINTBEGIN(misc-use-internal-linkage, readability-*): the names are those of cuda.h
extern "C" {

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice /*device*/) {
    *bytes = gpu_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    *free = *total = gpu_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *, size_t, unsigned) { return CUDA_SUCCESS; }

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned /*flags*/) {
    *address = reinterpret_cast<CUdeviceptr>(host);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) { return allocate(address, bytes); }
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned) {
    return allocate(address, bytes);
}
CUresult cuMemFree(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) { return release(address); }

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned) {
    *pitch = (width + 511) / 512 * 512;
    return allocate(address, *pitch * height);
}

CUresult cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    return allocate(reinterpret_cast<CUdeviceptr *>(array), shape->Width);
}

CUresult cuArrayDestroy(CUarray array) { return release(reinterpret_cast<CUdeviceptr>(array)); }

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream) {
    return allocate(address, bytes, pool);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream) {
    return allocate(address, bytes, default_pool(fake::Driver::current()->device));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    const fake::Driver driver;
    *pool = default_pool(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
    return cuDeviceGetDefaultMemPool(pool, device);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *) {
    const fake::Driver driver;
    *pool = &memory().pools.emplace_back();
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool) { return CUDA_SUCCESS; }

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *) {
    const fake::Driver driver;
    pool->keeps = attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    const fake::Driver driver;
    *static_cast<cuuint64_t *>(value) =
        attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ? pool->reserved : 0;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t) {
    const fake::Driver driver;
    pool->trim();
    return fake::Driver::check_unsafe_call();
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *, unsigned long long) {
    return allocate(handle, bytes);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t, CUdeviceptr,
                             unsigned long long) {
    return allocate(address, bytes);
}

CUresult cuMemMap(CUdeviceptr address, size_t, size_t, CUmemGenericAllocationHandle handle,
                  unsigned long long) {
    const fake::Driver driver;
    memory().mappings[address] = handle;
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
    const fake::Driver driver;
    *handle =
        std::prev(memory().mappings.upper_bound(reinterpret_cast<CUdeviceptr>(address)))->second;
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr, size_t) { return CUDA_SUCCESS; }

} // extern "C"
// NOLINTEND(misc-use-internal-linkage, readability-*)
