// SPDX-License-Identifier: MIT
#include "memory.hpp"

#include "device.hpp"
#include "machine.hpp"
#include "process.hpp"

#include <bit>

namespace het::icd {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags host_access =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags storage = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

void check_access(cl_mem_flags flags) {
    require((flags & ~(kernel_access | host_access | storage)) == 0 &&
                std::popcount(flags & kernel_access) <= 1 &&
                std::popcount(flags & host_access) <= 1,
            CL_INVALID_VALUE);
}

/// A sub-buffer may allow less than its parent, and takes from it what it doesn't say.
cl_mem_flags inherit(cl_mem_flags parent, cl_mem_flags given) {
    check_access(given);
    const auto narrow = [&](cl_mem_flags group, cl_mem_flags widest, cl_mem_flags narrowest) {
        const cl_mem_flags theirs = parent & group;
        const cl_mem_flags mine = given & group;
        require(mine == 0 || mine == theirs || mine == narrowest || theirs == 0 || theirs == widest,
                CL_INVALID_VALUE);
        return mine != 0 ? mine : theirs;
    };
    require((given & storage) == 0, CL_INVALID_VALUE);
    return narrow(kernel_access, CL_MEM_READ_WRITE, 0) |
           narrow(host_access, 0, CL_MEM_HOST_NO_ACCESS) | (parent & storage);
}

} // namespace

Memory::Memory(Context &owner, cl_mem_flags given, std::size_t bytes, void *host)
    : context(owner.share()), flags(given != 0 ? given : CL_MEM_READ_WRITE), size(bytes) {
    check_access(flags);
    const bool wraps = (flags & CL_MEM_USE_HOST_PTR) != 0;
    require(!wraps || (flags & storage) == CL_MEM_USE_HOST_PTR, CL_INVALID_VALUE);
    require(size != 0 && size <= max_buffer_bytes(), CL_INVALID_BUFFER_SIZE);
    require((host != nullptr) == (wraps || (flags & CL_MEM_COPY_HOST_PTR) != 0),
            CL_INVALID_HOST_PTR);
    buffer_ = per_process<Machine>().make_buffer(size, wraps ? host : nullptr,
                                                 (flags & CL_MEM_ALLOC_HOST_PTR) != 0);
}

Memory::Memory(Memory &whole, cl_mem_flags given, const cl_buffer_region &part)
    : context(whole.context), parent(whole.share()), flags(inherit(whole.flags, given)),
      offset(part.origin), size(part.size) {
    require(size != 0, CL_INVALID_BUFFER_SIZE);
    Region::linear(offset, size).check_within(whole.size);
    require(offset % base_alignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    ++whole.sub_buffers_;
}

Memory::~Memory() {
    if (parent) {
        --parent->sub_buffers_;
    } else if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
        // The program may have freed its memory already, so nothing must be copied back to it.
        het_buffer_acquire(buffer_.get(), nullptr, HET_WRITE);
    }
    buffer_.reset();
    for (; !destructor_callbacks_.empty(); destructor_callbacks_.pop_back()) {
        per_process<DeferredCalls>().add(std::move(destructor_callbacks_.back()));
    }
}

het_arg Memory::view(const Region &region, het_use use) const {
    return het_arg_view(root().buffer_.get(), use, {0, offset + region.offset, 1, region.span()});
}

std::byte *Memory::address(std::size_t at) const {
    return static_cast<std::byte *>(het_buffer_data(root().buffer_.get())) + offset + at;
}

} // namespace het::icd
