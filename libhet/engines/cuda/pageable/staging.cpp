// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/staging.hpp"

#include "base/numa.hpp"

#include <sys/mman.h>

#include <utility>

namespace het::core::cuda {
namespace {

constexpr std::size_t smallest_chunk = 128U << 10U;
/// A smaller copy ends before sleeping threads have woken.
constexpr std::size_t shared_from = 1U << 20U;

/// If it can't be pinned, copies are only slower.
std::shared_ptr<std::byte> make_ring(std::size_t bytes, numa::Node node) {
    void *const pages =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        throw Error(ENOMEM, "can't allocate {} bytes of staging memory", bytes);
    }
    auto *const data = static_cast<std::byte *>(pages);
    madvise(data, bytes, MADV_HUGEPAGE);
    madvise(data, bytes, MADV_DONTFORK);
    numa::prefer({data, bytes}, node);
    const bool pinned = cuMemHostRegister(data, bytes, 0) == CUDA_SUCCESS;
    return {data, [=](std::byte *ring) {
                if (pinned) {
                    cuMemHostUnregister(ring);
                }
                munmap(ring, bytes);
            }};
}

} // namespace

Staging::Staging(CUstream stream, Copiers &copiers, numa::Node node)
    : stream_(stream), copiers_(copiers), ring_(make_ring(slots * slot_bytes, node)) {
    for (Event &event : events_) {
        event = make_event(true);
    }
}

Chunks Staging::cut(const Block &block) {
    // A medium-sized copy still gets a few chunks, so that its two halves overlap.
    return {block, std::clamp(block.bytes() / 4, smallest_chunk, slot_bytes)};
}

Rows Staging::slot(std::size_t index, const Block &chunk) const {
    return {ring_.get() + (index % slots * slot_bytes), chunk.width};
}

void Staging::await(std::size_t index) const {
    check(cuEventSynchronize(events_.at(index % slots).get()), "copying");
}

void Staging::transfer(std::size_t index, const Block &chunk) {
    copy_on_stream(chunk, stream_);
    check(cuEventRecord(events_.at(index % slots).get(), stream_), "copying");
}

Copiers::Task Staging::move(const Block &chunk, const Block &whole) {
    if (whole.bytes() >= shared_from) {
        return copiers_.start(chunk);
    }
    copy_on_host(chunk);
    return nullptr;
}

void Staging::upload(const Block &block) {
    const Chunks chunks = cut(block);
    const std::size_t first = std::exchange(next_upload_, next_upload_ + chunks.count());
    const auto send = [&](std::size_t index) {
        Block chunk = chunks[index];
        chunk.from = slot(first + index, chunk);
        transfer(first + index, chunk);
    };
    Copiers::Task filling;
    for (std::size_t index = 0; index < chunks.count(); ++index) {
        Block chunk = chunks[index];
        chunk.to = slot(first + index, chunk);
        await(first + index);
        // Replacing the task finishes the chunk before. The copiers go on while that is sent.
        filling = move(chunk, block);
        if (!filling) {
            send(index);
        } else if (index > 0) {
            send(index - 1);
        }
    }
    if (filling) {
        filling.reset();
        send(chunks.count() - 1);
    }
}

void Staging::request(const Chunks &chunks, std::size_t index) {
    if (index < chunks.count()) {
        Block chunk = chunks[index];
        chunk.to = slot(index, chunk);
        transfer(index, chunk);
    }
}

CUevent Staging::begin_download(const Block &block) {
    const Chunks chunks = cut(block);
    for (std::size_t index = 0; index < slots; ++index) {
        request(chunks, index);
    }
    return events_.front().get();
}

void Staging::finish_download(const Block &block) {
    const Chunks chunks = cut(block);
    Copiers::Task emptying;
    for (std::size_t index = 0; index < chunks.count(); ++index) {
        Block chunk = chunks[index];
        chunk.from = slot(index, chunk);
        await(index);
        // Replacing the task finishes the chunk before, whose slot is then free.
        emptying = move(chunk, block);
        if (index > 0) {
            request(chunks, index - 1 + slots);
        }
    }
}

} // namespace het::core::cuda
