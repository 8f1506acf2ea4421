// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/staging.hpp"

#include "base/numa.hpp"

#include <sys/mman.h>

#include <utility>

namespace het::core::cuda {
namespace {

constexpr std::size_t smallest_piece = 128U << 10U;
/// Below this, a copy is over by the time that sleeping threads have woken.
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

Pieces Staging::cut(const Block &block) {
    // A middling copy still gets a few pieces, so that its two halves overlap.
    return {block, std::clamp(block.bytes() / 4, smallest_piece, slot_bytes)};
}

Rows Staging::slot(std::size_t index, const Block &piece) const {
    return {ring_.get() + (index % slots * slot_bytes), piece.width};
}

void Staging::await(std::size_t index) const {
    check(cuEventSynchronize(events_.at(index % slots).get()), "copying");
}

void Staging::transfer(std::size_t index, const Block &piece) {
    copy_on_stream(piece, stream_);
    check(cuEventRecord(events_.at(index % slots).get(), stream_), "copying");
}

Copiers::Task Staging::move(const Block &piece, const Block &whole) {
    if (whole.bytes() >= shared_from) {
        return copiers_.start(piece);
    }
    copy_on_host(piece);
    return nullptr;
}

void Staging::upload(const Block &block) {
    const Pieces pieces = cut(block);
    const std::size_t first = std::exchange(next_upload_, next_upload_ + pieces.count());
    const auto send = [&](std::size_t index) {
        Block piece = pieces[index];
        piece.from = slot(first + index, piece);
        transfer(first + index, piece);
    };
    Copiers::Task filling;
    for (std::size_t index = 0; index < pieces.count(); ++index) {
        Block piece = pieces[index];
        piece.to = slot(first + index, piece);
        await(first + index);
        // Replacing the task finishes the piece before. The copiers go on while that is sent.
        filling = move(piece, block);
        if (!filling) {
            send(index);
        } else if (index > 0) {
            send(index - 1);
        }
    }
    if (filling) {
        filling.reset();
        send(pieces.count() - 1);
    }
}

void Staging::request(const Pieces &pieces, std::size_t index) {
    if (index < pieces.count()) {
        Block piece = pieces[index];
        piece.to = slot(index, piece);
        transfer(index, piece);
    }
}

CUevent Staging::begin_download(const Block &block) {
    const Pieces pieces = cut(block);
    for (std::size_t index = 0; index < slots; ++index) {
        request(pieces, index);
    }
    return events_.front().get();
}

void Staging::finish_download(const Block &block) {
    const Pieces pieces = cut(block);
    Copiers::Task emptying;
    for (std::size_t index = 0; index < pieces.count(); ++index) {
        Block piece = pieces[index];
        piece.from = slot(index, piece);
        await(index);
        // Replacing the task finishes the piece before, whose slot is then free.
        emptying = move(piece, block);
        if (index > 0) {
            request(pieces, index - 1 + slots);
        }
    }
}

} // namespace het::core::cuda
