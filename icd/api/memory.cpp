// SPDX-License-Identifier: MIT
// Making and describing buffers.
#include "api/entry.hpp"
#include "event_graph.hpp"
#include "host_jobs.hpp"

namespace het::icd {
namespace {

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void *host) {
    const auto memory = std::make_shared<Memory>(Context::of(context), flags, size, host);
    if ((flags & CL_MEM_COPY_HOST_PTR) != 0) {
        const Job copy = submit_transfer(*memory,
                                         {Transfer::Direction::write, memory->whole(),
                                          memory->whole(), static_cast<std::byte *>(host)},
                                         {});
        const Unlocked unlocked;
        check(het_event_wait(copy.get()));
    }
    return memory->hand_out();
}

cl_mem create_sub_buffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *region) {
    Memory &whole = Memory::of(buffer);
    require(!whole.parent, CL_INVALID_MEM_OBJECT);
    require(type == CL_BUFFER_CREATE_TYPE_REGION && region != nullptr, CL_INVALID_VALUE);
    return std::make_shared<Memory>(whole, flags, *static_cast<const cl_buffer_region *>(region))
        ->hand_out();
}

void release_memory(cl_mem handle) {
    // Commands that are done let go of it first, so that it is freed now if it can be.
    if (const Memory &memory = Memory::of(handle);
        memory.references() == 1 && memory.weak_from_this().use_count() > 1) {
        per_process<EventGraph>().poll();
    }
    Memory::release_handle(handle);
}

void set_destructor_callback(cl_mem handle, void(CL_CALLBACK *function)(cl_mem, void *),
                             void *user) {
    Memory &memory = Memory::of(handle);
    require(function != nullptr, CL_INVALID_VALUE);
    per_process<EventGraph>().begin_watching();
    memory.on_destruction([=] {
        function(handle, user);
        const std::scoped_lock lock(per_process<PlatformMutex>());
        per_process<EventGraph>().end_watching();
    });
}

Info memory_info(cl_mem handle, cl_mem_info name) {
    const Memory &memory = Memory::of(handle);
    switch (name) {
    case CL_MEM_TYPE:
        return cl_mem_object_type{CL_MEM_OBJECT_BUFFER};
    case CL_MEM_FLAGS:
        return memory.flags;
    case CL_MEM_SIZE:
        return memory.size;
    case CL_MEM_HOST_PTR:
        return (memory.flags & CL_MEM_USE_HOST_PTR) != 0 ? memory.address(0) : nullptr;
    case CL_MEM_MAP_COUNT:
        return static_cast<cl_uint>(memory.mappings.size());
    case CL_MEM_REFERENCE_COUNT:
        return memory.references();
    case CL_MEM_CONTEXT:
        return memory.context->handle();
    case CL_MEM_ASSOCIATED_MEMOBJECT:
        return memory.parent ? memory.parent->handle() : nullptr;
    case CL_MEM_OFFSET:
        return memory.offset;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

} // namespace

void add_memory_calls(cl_icd_dispatch &table) {
    table.clCreateBuffer = entry<create_buffer>;
    table.clCreateSubBuffer = entry<create_sub_buffer>;
    table.clRetainMemObject = entry<Memory::retain_handle>;
    table.clReleaseMemObject = entry<release_memory>;
    table.clSetMemObjectDestructorCallback = entry<set_destructor_callback>;
    table.clGetMemObjectInfo = entry<memory_info>;
}

} // namespace het::icd
