// SPDX-License-Identifier: MIT
#include "engines/accel/copier.hpp"

#include "base/tiling.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace het::core::accel {
namespace {

/// Small, because the device's first touch of each page costs a miss in the IOMMU.
constexpr std::size_t staging_bytes = 4U << 20U;
constexpr std::size_t chunk_bytes = staging_bytes / 4;
constexpr std::size_t pointers_from = 256U << 10U;

drm_het_copy params_for(const Copy &copy, const Rect &rect, std::uint32_t handle,
                        std::uint64_t offset, std::uint64_t pitch) {
    const Rect local = copy.device->local(rect);
    return {.memory = DeviceMemory::of(copy.device).number(),
            .rect = {local.row, local.col, local.rows, local.cols},
            .handle = handle,
            .element_size = static_cast<__u32>(copy.host->shape().element_size),
            .offset = offset,
            .pitch = pitch};
}

} // namespace

Copier::Copier(const Node &node, drm_het_op op)
    : takes_pointers_(node.has(DRM_HET_FEATURE_POINTERS)), op_(op),
      staging_(
          node.create_buffer(staging_bytes, op == DRM_HET_OP_UPLOAD ? DRM_HET_BO_READ_ONLY : 0)),
      queue_(node) {}

std::size_t Copier::reserve(std::size_t size) {
    const auto release_between = [&](std::size_t begin, std::size_t end) {
        while (!reservations_.empty() && reservations_.front().offset >= begin &&
               reservations_.front().offset < end) {
            queue_.drain(reservations_.front().seqno);
            reservations_.pop_front();
        }
    };
    if (size > staging_bytes - next_offset_) {
        release_between(next_offset_, staging_bytes);
        next_offset_ = 0;
    }
    release_between(next_offset_, next_offset_ + size);
    // The queue has collected all but this many anyway, and tiny chunks would pile up.
    if (reservations_.size() > DRM_HET_QUEUE_DEPTH) {
        reservations_.pop_front();
    }
    return std::exchange(next_offset_, next_offset_ + size);
}

void Copier::submit(const Transfer &transfer, JobRequest request) {
    queue_.add(transfer.command, std::move(request), transfer.after);
    queue_.flush();
}

JobRequest Copier::by_pointer(const Copy &copy, const Rect &rect) const {
    std::byte *const first = copy.host->address(rect);
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    if (op_ == DRM_HET_OP_DOWNLOAD) {
        // The driver would fault new pages in from a thread without this one's memory policy. If
        // they can't be had, the job says so.
        std::byte *const page = first - (address % getpagesize());
        const std::byte *const last = copy.host->address({rect.row_end() - 1, rect.col_end() - 1});
        madvise(page, last + 1 - page, MADV_POPULATE_WRITE);
    }
    return JobRequest::of(op_,
                          params_for(copy, rect, 0, address, copy.host->shape().pitch_bytes()));
}

void Copier::stage_chunk(const Transfer &transfer, const Rect &chunk) {
    const Memory &host = *transfer.copy.host;
    const std::size_t pitch = host.shape().pitch_bytes();
    const std::size_t row_bytes = chunk.cols * host.shape().element_size;
    const std::size_t offset = reserve(chunk.rows * row_bytes);
    std::byte *staged = staging_.data.get() + offset;
    std::byte *data = host.address(chunk);

    JobRequest request =
        JobRequest::of(op_, params_for(transfer.copy, chunk, staging_.handle, offset, row_bytes));
    if (op_ == DRM_HET_OP_UPLOAD) {
        copy_rows(staged, row_bytes, data, pitch, chunk.rows, row_bytes);
    } else {
        request.finish = [=] { copy_rows(data, pitch, staged, row_bytes, chunk.rows, row_bytes); };
    }
    submit(transfer, std::move(request));
    reservations_.push_back({offset, transfer.command->point().seqno});
}

void Copier::stage(const Transfer &transfer, const Rect &rect) {
    const std::size_t element_size = transfer.copy.host->shape().element_size;
    if (element_size > chunk_bytes) {
        throw Error(E2BIG, "an accel device copies elements of at most {} bytes", chunk_bytes);
    }
    if (rect.empty()) {
        return;
    }
    const Tiling chunks(rect, chunk_bytes / element_size);
    for (std::size_t index = 0; index < chunks.count(); ++index) {
        stage_chunk(transfer, chunks[index]);
    }
}

JobRequest Copier::by_blit(const Copy &copy, std::uint64_t registered) const {
    std::pair from(registered, copy.host->local(copy.rect));
    std::pair to(DeviceMemory::of(copy.device).number(), copy.device->local(copy.rect));
    if (op_ == DRM_HET_OP_DOWNLOAD) {
        std::swap(from, to);
    }
    const Rect &rect = from.second;
    return JobRequest::of(DRM_HET_OP_BLIT, drm_het_blit{from.first,
                                                        to.first,
                                                        {rect.row, rect.col, rect.rows, rect.cols},
                                                        to.second.row,
                                                        to.second.col});
}

std::shared_ptr<Fence> Copier::copy(const Copy &copy, After after) {
    const Transfer transfer{std::make_shared<Command>(queue_), copy, after};
    DeviceMemory &memory = DeviceMemory::of(copy.device);
    const auto staying = memory.keep_from_moving();
    const auto registered = copy.pin != nullptr
                                ? static_cast<Registration *>(copy.pin)->number(*copy.host)
                                : std::nullopt;
    if (memory.in_place()) {
        submit(transfer, {DRM_HET_OP_NOP}); // which only waits for `after`
    } else if (registered) {
        submit(transfer, by_blit(copy, *registered));
    } else if (!takes_pointers_ ||
               copy.rect.area() * copy.host->shape().element_size < pointers_from) {
        stage(transfer, copy.rect);
    } else {
        submit(transfer, by_pointer(copy, copy.rect));
    }
    return transfer.command;
}

} // namespace het::core::accel
