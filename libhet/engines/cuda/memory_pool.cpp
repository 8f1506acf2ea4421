// SPDX-License-Identifier: MIT
#include "engines/cuda/memory_pool.hpp"

namespace het::core::cuda {

MemoryPool::MemoryPool(CUdevice device, std::uint64_t kept_bytes) {
    const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUmemoryPool pool = nullptr;
    check(cuMemPoolCreate(&pool, &properties), "making a memory pool");
    pool_.reset(pool);
    cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
}

std::uint64_t MemoryPool::attribute(CUmemPool_attribute which) const {
    cuuint64_t value = 0;
    check(cuMemPoolGetAttribute(get(), which, &value), "asking a memory pool");
    return value;
}

std::uint64_t MemoryPool::free_bytes() const {
    // For code that is yet to be loaded, the libraries' workspaces and the pool's rounding.
    constexpr std::uint64_t most_margin = 1U << 30U;
    std::size_t free = 0;
    std::size_t total = 0;
    check(cuMemGetInfo(&free, &total), "asking for the free memory");
    const std::uint64_t reachable = free + attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    const std::uint64_t usable = reachable - std::min(reachable / 8, most_margin);
    return usable - std::min(usable, attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT));
}

DeviceBytes MemoryPool::allocate(std::size_t bytes) {
    const bool grows = attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT) + bytes >
                       attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
    if (grows && bytes > free_bytes()) {
        throw Error(ENOMEM, "CUDA: {} bytes are needed, and {} are free", bytes, free_bytes());
    }
    DeviceBytes memory(bytes, get(), stream_.get());
    check(cuStreamSynchronize(stream_.get()), "zeroing new memory");
    return memory;
}

void MemoryPool::trim() {
    // The pool releases only memory whose frees the host has synchronised with.
    cuStreamSynchronize(stream_.get());
    cuMemPoolTrimTo(get(), 0);
}

} // namespace het::core::cuda
