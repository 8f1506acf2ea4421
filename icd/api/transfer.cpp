// SPDX-License-Identifier: MIT
// The commands that read, write, copy, fill and map buffers.
#include "api/entry.hpp"
#include "host_jobs.hpp"
#include "queue.hpp"

#include <algorithm>
#include <bit>

namespace het::icd {
namespace {

using std::size_t;
using Direction = Transfer::Direction;

void check_host_access(const Memory &memory, bool reads, bool writes) {
    const cl_mem_flags forbidding = CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                                    (writes ? CL_MEM_HOST_READ_ONLY : 0);
    require((memory.flags & forbidding) == 0, CL_INVALID_OPERATION);
}

/// The program's memory is const for a write.
template <class Host>
void enqueue_transfer(cl_command_type type, Queue &queue, const std::shared_ptr<Memory> &memory,
                      cl_bool blocks, const Region &in_buffer, const Region &in_host, Host *host,
                      const WaitList &list) {
    constexpr bool reads = !std::is_const_v<Host>;
    in_buffer.check_within(memory->size);
    require(host != nullptr, CL_INVALID_VALUE);
    check_host_access(*memory, reads, !reads);
    const Transfer transfer{reads ? Direction::read : Direction::write, in_buffer, in_host,
                            const_cast<std::byte *>(static_cast<const std::byte *>(host))};
    queue.enqueue({type,
                   {memory},
                   [&buffer = *memory, transfer](const Ordering &ordering) {
                       return submit_transfer(buffer, transfer, ordering);
                   },
                   HostAccess::of(transfer.host + in_host.offset, in_host.span(), reads)},
                  list, blocks != CL_FALSE);
}

template <cl_command_type type, class Host>
void transfer_linear(cl_command_queue handle, cl_mem buffer, cl_bool blocks, size_t offset,
                     size_t size, Host *host, cl_uint count, const cl_event *events,
                     cl_event *event) {
    Queue &queue = Queue::of(handle);
    const auto memory = queue.memory_of(buffer);
    enqueue_transfer(type, queue, memory, blocks, Region::linear(offset, size),
                     Region::linear(0, size), host, {count, events, event});
}

template <cl_command_type type, class Host>
void transfer_rectangle(cl_command_queue handle, cl_mem buffer, cl_bool blocks,
                        const size_t *buffer_origin, const size_t *host_origin,
                        const size_t *extent, size_t buffer_row_pitch, size_t buffer_slice_pitch,
                        size_t host_row_pitch, size_t host_slice_pitch, Host *host, cl_uint count,
                        const cl_event *events, cl_event *event) {
    Queue &queue = Queue::of(handle);
    const auto memory = queue.memory_of(buffer);
    enqueue_transfer(type, queue, memory, blocks,
                     Region::rectangle(buffer_origin, extent, buffer_row_pitch, buffer_slice_pitch),
                     Region::rectangle(host_origin, extent, host_row_pitch, host_slice_pitch), host,
                     {count, events, event});
}

void enqueue_copy(cl_command_type type, cl_command_queue handle, cl_mem source_buffer,
                  const Region &source, cl_mem target_buffer, const Region &target,
                  const WaitList &list) {
    const auto queue = Queue::of(handle).share();
    const auto from = queue->memory_of(source_buffer);
    const auto to = queue->memory_of(target_buffer);
    source.check_within(from->size);
    target.check_within(to->size);
    if (&from->root() == &to->root()) {
        Region read = source;
        Region written = target;
        read.offset += from->offset;
        written.offset += to->offset;
        require(!read.overlaps(written), CL_MEM_COPY_OVERLAP);
    }
    queue->enqueue({type, {from, to}, prepare_copy(*from, source, *to, target)}, list);
}

void copy_linear(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                 size_t to_offset, size_t size, cl_uint count, const cl_event *events,
                 cl_event *event) {
    enqueue_copy(CL_COMMAND_COPY_BUFFER, queue, from, Region::linear(from_offset, size), to,
                 Region::linear(to_offset, size), {count, events, event});
}

void copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                    const size_t *to_origin, const size_t *extent, size_t from_row_pitch,
                    size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch,
                    cl_uint count, const cl_event *events, cl_event *event) {
    const Region source = Region::rectangle(from_origin, extent, from_row_pitch, from_slice_pitch);
    const Region target = Region::rectangle(to_origin, extent, to_row_pitch, to_slice_pitch);
    require(from != to || source.row_pitch == target.row_pitch ||
                source.slice_pitch == target.slice_pitch,
            CL_INVALID_VALUE);
    enqueue_copy(CL_COMMAND_COPY_BUFFER_RECT, queue, from, source, to, target,
                 {count, events, event});
}

void fill_buffer(cl_command_queue handle, cl_mem buffer, const void *pattern, size_t pattern_size,
                 size_t offset, size_t size, cl_uint count, const cl_event *events,
                 cl_event *event) {
    const auto queue = Queue::of(handle).share();
    const auto memory = queue->memory_of(buffer);
    require(pattern != nullptr && std::has_single_bit(pattern_size) &&
                pattern_size <= sizeof(cl_double16) && offset % pattern_size == 0 &&
                size % pattern_size == 0 && offset <= memory->size,
            CL_INVALID_VALUE);
    Command command{CL_COMMAND_FILL_BUFFER, {memory}};
    if (size != 0) {
        const Region region = Region::linear(offset, size);
        region.check_within(memory->size);
        command.submit_job =
            prepare_fill(*memory, region, {static_cast<const char *>(pattern), pattern_size});
    }
    queue->enqueue(std::move(command), {count, events, event});
}

/// Other commands may read or write through the mapped pointer, so it is ordered against them.
Command host_use(cl_command_type type, const std::shared_ptr<Memory> &memory, const Region &region,
                 het_use use) {
    return {type,
            {memory},
            [&buffer = *memory, region, use](const Ordering &ordering) {
                return submit_host_use(buffer, region, use, ordering);
            },
            HostAccess::of(memory->address(region.offset), region.span(), true)};
}

void *map_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                 size_t offset, size_t size, cl_uint count, const cl_event *events,
                 cl_event *event) {
    Queue &queue = Queue::of(handle);
    const auto memory = queue.memory_of(buffer);
    const Region region = Region::linear(offset, size);
    region.check_within(memory->size);
    const bool discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    require(discards || (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}) == 0, CL_INVALID_VALUE);
    check_host_access(*memory, (flags & CL_MAP_READ) != 0,
                      (flags & ~cl_map_flags{CL_MAP_READ}) != 0);
    const het_use use = flags == CL_MAP_READ ? HET_READ : HET_UPDATE;
    queue.enqueue(host_use(CL_COMMAND_MAP_BUFFER, memory, region, discards ? HET_WRITE : use),
                  {count, events, event}, blocks != CL_FALSE);
    memory->mappings.push_back({region, use});
    return memory->address(offset);
}

void unmap(cl_command_queue handle, cl_mem buffer, void *pointer, cl_uint count,
           const cl_event *events, cl_event *event) {
    Queue &queue = Queue::of(handle);
    const auto memory = queue.memory_of(buffer);
    const auto mapping = std::ranges::find(memory->mappings, pointer, [&](const auto &known) {
        return static_cast<void *>(memory->address(known.region.offset));
    });
    require(mapping != memory->mappings.end(), CL_INVALID_VALUE);
    queue.enqueue(host_use(CL_COMMAND_UNMAP_MEM_OBJECT, memory, mapping->region, mapping->use),
                  {count, events, event});
    memory->mappings.erase(mapping);
}

/// libhet moves data when it has placed a job, so this only keeps the order.
void migrate(cl_command_queue handle, cl_uint buffer_count, const cl_mem *buffers,
             cl_mem_migration_flags flags, cl_uint count, const cl_event *events, cl_event *event) {
    constexpr cl_mem_migration_flags known =
        CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    Queue &queue = Queue::of(handle);
    require(buffer_count != 0 && buffers != nullptr && (flags & ~known) == 0, CL_INVALID_VALUE);
    Command command{CL_COMMAND_MIGRATE_MEM_OBJECTS};
    for (cl_mem buffer : std::span(buffers, buffer_count)) {
        command.memories.push_back(queue.memory_of(buffer));
    }
    queue.enqueue(std::move(command), {count, events, event});
}

} // namespace

void add_transfer_calls(cl_icd_dispatch &table) {
    table.clEnqueueReadBuffer = entry<transfer_linear<CL_COMMAND_READ_BUFFER, void>>;
    table.clEnqueueWriteBuffer = entry<transfer_linear<CL_COMMAND_WRITE_BUFFER, const void>>;
    table.clEnqueueReadBufferRect = entry<transfer_rectangle<CL_COMMAND_READ_BUFFER_RECT, void>>;
    table.clEnqueueWriteBufferRect =
        entry<transfer_rectangle<CL_COMMAND_WRITE_BUFFER_RECT, const void>>;
    table.clEnqueueCopyBuffer = entry<copy_linear>;
    table.clEnqueueCopyBufferRect = entry<copy_rectangle>;
    table.clEnqueueFillBuffer = entry<fill_buffer>;
    table.clEnqueueMapBuffer = entry<map_buffer>;
    table.clEnqueueUnmapMemObject = entry<unmap>;
    table.clEnqueueMigrateMemObjects = entry<migrate>;
}

} // namespace het::icd
