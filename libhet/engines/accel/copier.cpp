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

constexpr std::uint64_t huge_page = 2U << 20U;
/// The row that straddles a huge page's edge is translated in small pages.
constexpr std::uint64_t longest_step = 64U << 10U;
/// One IOMMU miss and a copy take a millisecond or two. 512 misses take tens of milliseconds.
constexpr std::chrono::milliseconds slowest_huge_page(8);
constexpr std::uint64_t between_trials = 256U << 20U;

drm_het_copy params_for(const Copy &copy, const Rect &rect, std::uint32_t handle,
                        std::uint64_t offset, std::uint64_t pitch) {
    const Rect local = copy.device->local(rect);
    return {.memory = DeviceMemory::number_of(copy.device),
            .rect = {local.row, local.col, local.rows, local.cols},
            .handle = handle,
            .element_size = static_cast<__u32>(copy.host->shape().element_size),
            .offset = offset,
            .pitch = pitch};
}

} // namespace

Copier::Copier(const Node &node, drm_het_op op)
    : takes_pointers_(node.has(DRM_HET_FEATURE_POINTERS)), translated_(node.translated()), op_(op),
      staging_(
          node.create_buffer(staging_bytes, op == DRM_HET_OP_UPLOAD ? DRM_HET_BO_READ_ONLY : 0)),
      queue_(node, Ring::make(node)) {}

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
        request.finish = [=](Seconds) {
            copy_rows(data, pitch, staged, row_bytes, chunk.rows, row_bytes);
        };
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
    bytes_to_stage_ -= std::min(bytes_to_stage_, rect.area() * element_size);
}

/// Each page that is newly mapped costs a miss in the IOMMU, which takes far longer than staging
/// the page unless it is a huge one. So only whole huge pages go by pointer, and the time that the
/// first takes tells whether they are.
void Copier::copy_huge_pages(const Transfer &transfer) {
    const Rect &rect = transfer.copy.rect;
    const Shape &shape = transfer.copy.host->shape();
    // It is cut between rows, or between the elements of its only row.
    const bool one_row = rect.rows == 1;
    const std::uint64_t steps = one_row ? rect.cols : rect.rows;
    const std::uint64_t step = one_row ? shape.element_size : shape.pitch_bytes();
    const auto part = [&](std::uint64_t from, std::uint64_t to) {
        return one_row ? Rect{rect.row, rect.col + from, 1, to - from}
                       : Rect{rect.row + from, rect.col, to - from, rect.cols};
    };
    const auto start = reinterpret_cast<std::uintptr_t>(transfer.copy.host->address(rect));
    const std::uint64_t first = (ceil_div(start, huge_page) * huge_page) - start;
    const std::uint64_t pages = (steps * step - std::min(first, steps * step)) / huge_page;
    if (pages == 0 || step > longest_step || bytes_to_stage_ != 0) {
        stage(transfer, rect);
        return;
    }
    const std::uint64_t second = first + huge_page;
    stage(transfer, part(0, first / step));
    const auto fast = std::make_shared<bool>(false);
    JobRequest trial = by_pointer(transfer.copy, part(first / step, ceil_div(second, step)));
    trial.finish = [fast](Seconds time) { *fast = time < slowest_huge_page; };
    submit(transfer, std::move(trial));
    queue_.drain(transfer.command->point().seqno);

    std::uint64_t done = ceil_div(second, step);
    if (!*fast) {
        bytes_to_stage_ = between_trials;
    } else if (pages > 1) {
        done = ceil_div(first + (pages * huge_page), step);
        submit(transfer, by_pointer(transfer.copy, part(second / step, done)));
    }
    stage(transfer, part(done, steps));
}

std::shared_ptr<Fence> Copier::copy(const Copy &copy, After after) {
    const Transfer transfer{std::make_shared<Command>(queue_), copy, after};
    if (!takes_pointers_ || copy.rect.area() * copy.host->shape().element_size < pointers_from) {
        stage(transfer, copy.rect);
    } else if (translated_) {
        copy_huge_pages(transfer);
    } else {
        submit(transfer, by_pointer(copy, copy.rect));
    }
    return transfer.command;
}

} // namespace het::core::accel
