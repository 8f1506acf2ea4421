// SPDX-License-Identifier: MIT
// The calls that allocate and free a GPU's memory, or say how much it has. Memory is charged before
// the driver is asked for it, so processes can't pass their limit together.
#include "process.hpp"

namespace het::shim {
namespace {

using Kind = Allocations::Kind;

std::uint64_t number_of(Address address) { return address; }
std::uint64_t number_of(void *handle) { return reinterpret_cast<std::uintptr_t>(handle); }

/// A product that is too large for any GPU stays so.
std::uint64_t product(std::uint64_t a, std::uint64_t b) {
    std::uint64_t result = 0;
    return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
}

/// Where an allocation goes. It has no GPU if it isn't charged.
struct Target {
    Process *process = Process::get();
    Gpu *gpu = nullptr;
    Context owner = nullptr;
};

Target in_current_context() {
    Target target;
    if (target.process != nullptr && driver.cuCtxGetCurrent(&target.owner) == success) {
        target.gpu = target.process->gpu_of(target.owner);
    }
    return target;
}

Target at_location(const MemoryProperties *properties) {
    Target target;
    if (target.process != nullptr && properties != nullptr && properties->on_device()) {
        target.gpu = target.process->gpu(properties->location_id);
    }
    return target;
}

/// Calls `allocate`, which sets `*name`, if `charge` isn't null.
template <class Name, class Allocate>
Result allocate_with(const Target &target, ChargeHandle charge, Kind kind, Name *name,
                     const Allocate &allocate) {
    if (!charge) {
        return out_of_memory;
    }
    const Result result = allocate();
    if (result == success) {
        target.process->allocations.add({kind, number_of(*name)},
                                        {std::move(charge), target.owner});
        target.gpu->reporter.start();
    }
    return result;
}

template <class Name, class Allocate>
Result allocate_charged(const Target &target, std::uint64_t bytes, Kind kind, Name *name,
                        const Allocate &allocate) {
    return target.gpu == nullptr
               ? allocate()
               : allocate_with(target, target.gpu->memory.charge(bytes), kind, name, allocate);
}

/// A null `pool` is the current one of the stream's GPU.
template <class Allocate>
Result allocate_pooled(Address *address, std::size_t bytes, Pool pool, Stream stream,
                       const Allocate &allocate) {
    Target target;
    Context context = nullptr;
    if (target.process == nullptr || bytes == 0 ||
        driver.cuStreamGetCtx(stream, &context) != success) {
        return allocate();
    }
    {
        const DriverCallGuard guard;
        target.gpu = target.process->gpu_of(context);
        if (pool == nullptr && target.gpu != nullptr) {
            driver.cuDeviceGetMemPool(&pool, target.gpu->ordinal);
        }
        // A pool may be another GPU's, or the host's.
        if (target.gpu != nullptr && !target.gpu->memory.has_pool(pool)) {
            auto &gpus = target.process->gpus();
            const auto found =
                std::ranges::find_if(gpus, [&](Gpu &each) { return each.memory.has_pool(pool); });
            target.gpu = found != gpus.end() ? &*found : nullptr;
        }
    }
    if (target.gpu == nullptr) {
        return allocate();
    }
    GpuMemory &memory = target.gpu->memory;
    const Result result = allocate_with(
        target, memory.charge_in_pool(is_capturing(stream) ? GpuMemory::graph_pool : pool, bytes),
        Kind::address, address, allocate);
    // Other processes under the limit must know at once if the pool has grown by more.
    if (memory.budget.limit()) {
        memory.refresh();
    }
    return result;
}

template <class Take, class Free> Result free_taken(const Take &take, const Free &free) {
    Process *const process = Process::get();
    if (process == nullptr) {
        return free();
    }
    Allocations::Entries taken = take(process->allocations);
    const Result result = free();
    if (result != success) {
        process->allocations.put_back(std::move(taken));
    }
    return result;
}

template <class Free> Result free_named(Allocations::Name name, const Free &free) {
    return free_taken([&](Allocations &all) { return all.take(name); }, free);
}

/// Gives the memory that `known` names a further reference.
void add_reference(Allocations::Name known, Allocations::Name name, std::uint64_t length = 0) {
    if (Process *const process = Process::get()) {
        process->allocations.add(name, {process->allocations.find(known), nullptr, length});
    }
}

std::uint64_t array_bytes(const ArrayShape3D &shape) {
    constexpr unsigned sparse_or_deferred =
        0x40U | 0x80U;       // which get their memory from cuMemCreate
    std::uint64_t bytes = 1; // of one channel, by CUarray_format; about that in the packed formats
    for (const auto &[size, format] : {std::pair{2, 0x02U},
                                       {2, 0x09U},
                                       {2, 0x10U},
                                       {2, 0xc3U},
                                       {2, 0xc4U},
                                       {2, 0xc5U},
                                       {2, 0xc9U},
                                       {2, 0xcaU},
                                       {2, 0xcbU},
                                       {4, 0x03U},
                                       {4, 0x0aU},
                                       {4, 0x20U}}) {
        bytes = format == shape.format ? size : bytes;
    }
    for (const std::size_t extent :
         {shape.width, shape.height, shape.depth, std::size_t{shape.channels}}) {
        bytes = product(bytes, std::max<std::size_t>(extent, 1));
    }
    return (shape.flags & sparse_or_deferred) != 0 ? 0 : bytes;
}

} // namespace

Result cuMemGetInfo_v2(std::size_t *free, std::size_t *total) {
    const Result result = driver.cuMemGetInfo_v2(free, total);
    Gpu *const gpu = result == success ? in_current_context().gpu : nullptr;
    if (gpu == nullptr) {
        return result;
    }
    if (const auto limit = gpu->memory.budget.limit()) {
        gpu->memory.refresh();
        if (free != nullptr) {
            *free = std::min(*free, gpu->memory.budget.room());
        }
        if (total != nullptr) {
            *total = std::min(*total, *limit);
        }
    }
    return result;
}

Result cuDeviceTotalMem_v2(std::size_t *total, Ordinal device) {
    const Result result = driver.cuDeviceTotalMem_v2(total, device);
    Process *const process = Process::get();
    if (Gpu *const gpu = result == success && process != nullptr ? process->gpu(device) : nullptr) {
        *total = std::min(*total, gpu->memory.budget.limit().value_or(*total));
    }
    return result;
}

Result cuMemAlloc_v2(Address *address, std::size_t bytes) {
    return allocate_charged(in_current_context(), bytes, Kind::address, address,
                            [&] { return driver.cuMemAlloc_v2(address, bytes); });
}

Result cuMemAllocPitch_v2(Address *address, std::size_t *pitch, std::size_t width,
                          std::size_t height, unsigned element) {
    constexpr std::size_t alignment = 512; // of a pitch, on every GPU so far
    const std::uint64_t row =
        product((width / alignment) + (width % alignment != 0 ? 1 : 0), alignment);
    return allocate_charged(
        in_current_context(), product(row, height), Kind::address, address,
        [&] { return driver.cuMemAllocPitch_v2(address, pitch, width, height, element); });
}

Result cuMemAllocManaged(Address *address, std::size_t bytes, unsigned flags) {
    return allocate_charged(in_current_context(), bytes, Kind::address, address,
                            [&] { return driver.cuMemAllocManaged(address, bytes, flags); });
}

Result cuMemFree_v2(Address address) {
    return free_named({Kind::address, address}, [&] { return driver.cuMemFree_v2(address); });
}

Result cuArrayCreate_v2(void **array, const ArrayShape *shape) {
    const std::uint64_t bytes =
        shape != nullptr
            ? array_bytes({shape->width, shape->height, 0, shape->format, shape->channels})
            : 0;
    return allocate_charged(in_current_context(), bytes, Kind::array, array,
                            [&] { return driver.cuArrayCreate_v2(array, shape); });
}

Result cuArray3DCreate_v2(void **array, const ArrayShape3D *shape) {
    return allocate_charged(in_current_context(), shape != nullptr ? array_bytes(*shape) : 0,
                            Kind::array, array,
                            [&] { return driver.cuArray3DCreate_v2(array, shape); });
}

Result cuMipmappedArrayCreate(void **array, const ArrayShape3D *shape, unsigned levels) {
    // In two dimensions, the further levels add up to a third of the first.
    const std::uint64_t first = shape != nullptr ? array_bytes(*shape) : 0;
    return allocate_charged(in_current_context(), levels > 1 ? product(first, 4) / 3 : first,
                            Kind::array, array,
                            [&] { return driver.cuMipmappedArrayCreate(array, shape, levels); });
}

Result cuArrayDestroy(void *array) {
    return free_named({Kind::array, number_of(array)},
                      [&] { return driver.cuArrayDestroy(array); });
}

Result cuMipmappedArrayDestroy(void *array) {
    return free_named({Kind::array, number_of(array)},
                      [&] { return driver.cuMipmappedArrayDestroy(array); });
}

Result cuMemPoolCreate(Pool *pool, const MemoryProperties *properties) {
    const Result result = driver.cuMemPoolCreate(pool, properties);
    if (Gpu *const gpu = result == success ? at_location(properties).gpu : nullptr) {
        gpu->memory.add_pool(*pool);
    }
    return result;
}

Result cuMemPoolDestroy(Pool pool) {
    Gpu *owner = nullptr;
    if (Process *const process = pool != nullptr ? Process::get() : nullptr) {
        for (Gpu &gpu : process->gpus()) {
            owner = gpu.memory.remove_pool(pool) ? &gpu : owner;
        }
    }
    const Result result = driver.cuMemPoolDestroy(pool);
    if (result != success && owner != nullptr) {
        owner->memory.add_pool(pool);
    }
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HET_POOL_HOOKS(suffix, null_means)                                                         \
    Result cuMemAllocAsync##suffix(Address *address, std::size_t bytes, Stream stream) {           \
        return allocate_pooled(address, bytes, nullptr, explicit_stream(stream, null_means), [&] { \
            return driver.cuMemAllocAsync##suffix(address, bytes, stream);                         \
        });                                                                                        \
    }                                                                                              \
    Result cuMemAllocFromPoolAsync##suffix(Address *address, std::size_t bytes, Pool pool,         \
                                           Stream stream) {                                        \
        return allocate_pooled(address, bytes, pool, explicit_stream(stream, null_means), [&] {    \
            return driver.cuMemAllocFromPoolAsync##suffix(address, bytes, pool, stream);           \
        });                                                                                        \
    }                                                                                              \
    Result cuMemFreeAsync##suffix(Address address, Stream stream) {                                \
        return free_named({Kind::address, address},                                                \
                          [&] { return driver.cuMemFreeAsync##suffix(address, stream); });         \
    }
// NOLINTEND(bugprone-macro-parentheses)
HET_POOL_HOOKS(, DefaultStream::legacy)
HET_POOL_HOOKS(_ptsz, DefaultStream::per_thread)
#undef HET_POOL_HOOKS

Result cuMemCreate(Physical *memory, std::size_t bytes, const MemoryProperties *properties,
                   std::uint64_t flags) {
    return allocate_charged(at_location(properties), bytes, Kind::physical, memory,
                            [&] { return driver.cuMemCreate(memory, bytes, properties, flags); });
}

Result cuMemRetainAllocationHandle(Physical *memory, void *address) {
    const Result result = driver.cuMemRetainAllocationHandle(memory, address);
    if (result == success) {
        add_reference({Kind::mapping, number_of(address)}, {Kind::physical, *memory});
    }
    return result;
}

Result cuMemRelease(Physical memory) {
    return free_named({Kind::physical, memory}, [&] { return driver.cuMemRelease(memory); });
}

Result cuMemMap(Address address, std::size_t bytes, std::size_t offset, Physical memory,
                std::uint64_t flags) {
    const Result result = driver.cuMemMap(address, bytes, offset, memory, flags);
    if (result == success) {
        add_reference({Kind::physical, memory}, {Kind::mapping, address}, bytes);
    }
    return result;
}

Result cuMemUnmap(Address address, std::size_t bytes) {
    return free_taken([&](Allocations &all) { return all.take_mappings(address, bytes); },
                      [&] { return driver.cuMemUnmap(address, bytes); });
}

} // namespace het::shim
