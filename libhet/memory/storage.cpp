// SPDX-License-Identifier: MIT
#include "memory/storage.hpp"

#include <sys/mman.h>

#include <new>

namespace het::core {
namespace {

/// Large or pinned buffers get pages of their own, which cost nothing until the host touches them.
std::shared_ptr<void> allocate_zeroed(std::size_t bytes, bool pinned) {
    constexpr std::size_t own_pages_from = 256U << 10U;
    if (bytes < own_pages_from && (!pinned || bytes == 0)) {
        static constexpr std::align_val_t alignment{128}; // of OpenCL C's widest type
        void *data = ::operator new(bytes, alignment);
        std::memset(data, 0, bytes);
        return {data, [](void *pointer) { ::operator delete(pointer, alignment); }};
    }
    void *data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
        throw Error(ENOMEM, "can't allocate a buffer of {} bytes", bytes);
    }
    madvise(data, bytes, MADV_HUGEPAGE);
    return {data, [bytes](void *pointer) { munmap(pointer, bytes); }};
}

} // namespace

Mirror::Mirror(Arena &arena, const Shape &shape, std::span<std::byte> pin)
    : arena_(arena), shape_(shape), to_pin_(pin) {
    arena_.reserved += shape_.bytes();
}

Mirror::~Mirror() {
    memory_.reset();
    arena_.reserved -= shape_.bytes();
}

Memory &Mirror::memory() {
    if (!allocated()) {
        const std::scoped_lock lock(mutex_);
        if (!allocated()) {
            // A kernel needs a pointer even to a buffer without elements.
            memory_ = arena_.device->allocate({shape_.type, shape_.element_size,
                                               std::max<std::uint64_t>(shape_.rows, 1),
                                               std::max<std::uint64_t>(shape_.cols, 1)});
            if (!to_pin_.empty()) {
                pin_ = arena_.device->pin(to_pin_);
            }
            allocated_.store(true, std::memory_order_release);
        }
    }
    return *memory_;
}

Storage::Storage(const Shape &shape, void *wrapped, bool pinned)
    : owned_(wrapped != nullptr ? nullptr : allocate_zeroed(shape.bytes(), pinned)),
      host_(shape, static_cast<std::byte *>(wrapped != nullptr ? wrapped : owned_.get())),
      pinned_(pinned) {}

void Storage::unpin() {
    for (const auto &mirror : mirrors_) {
        if (mirror) {
            mirror->unpin();
        }
    }
}

Mirror &Storage::mirror(Arena &arena) {
    if (!has_mirror(arena.id)) {
        mirrors_.resize(std::max<std::size_t>(mirrors_.size(), arena.id + 1));
        const std::span pin(host_.address({}), pinned_ ? shape().bytes() : 0);
        mirrors_[arena.id] = std::make_unique<Mirror>(arena, shape(), pin);
    }
    return *mirrors_[arena.id];
}

} // namespace het::core
