// SPDX-License-Identifier: MIT
#include "engines/accel/copier.hpp"

#include <algorithm>
#include <utility>

namespace het::core::accel {
namespace {

/// Small, because the device's first touch of each page costs a miss in the IOMMU.
constexpr std::size_t staging_bytes = 4U << 20U;
constexpr std::size_t piece_bytes = staging_bytes / 4;
constexpr std::size_t pointers_from = 256U << 10U;

void copy_rows(std::byte *to, std::size_t to_pitch, const std::byte *from, std::size_t from_pitch,
               std::size_t rows, std::size_t row_bytes) {
    for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(to + row * to_pitch, from + row * from_pitch, row_bytes);
    }
}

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
    : takes_pointers_(node.has(DRM_HET_FEATURE_POINTERS)), op_(op),
      staging_(
          node.create_buffer(staging_bytes, op == DRM_HET_OP_UPLOAD ? DRM_HET_BO_READ_ONLY : 0)),
      lane_(node, Ring::make(node)) {}

std::size_t Copier::claim(std::size_t size) {
    const auto release_between = [&](std::size_t begin, std::size_t end) {
        while (!claims_.empty() && claims_.front().offset >= begin &&
               claims_.front().offset < end) {
            lane_.drain(claims_.front().seqno);
            claims_.pop_front();
        }
    };
    if (size > staging_bytes - next_offset_) {
        release_between(next_offset_, staging_bytes);
        next_offset_ = 0;
    }
    release_between(next_offset_, next_offset_ + size);
    // The lane has collected all but this many anyway, and tiny pieces would pile up.
    if (claims_.size() > DRM_HET_QUEUE_DEPTH) {
        claims_.pop_front();
    }
    return std::exchange(next_offset_, next_offset_ + size);
}

void Copier::copy_piece(const std::shared_ptr<Command> &command, const Copy &copy,
                        const Rect &piece, After after) {
    const Memory &host = *copy.host;
    const std::size_t pitch = host.shape().pitch_bytes();
    const std::size_t row_bytes = piece.cols * host.shape().element_size;
    const std::size_t offset = claim(piece.rows * row_bytes);
    std::byte *staged = staging_.data.get() + offset;
    std::byte *data = host.address(piece);

    Order order = Order::of(op_, params_for(copy, piece, staging_.handle, offset, row_bytes));
    if (op_ == DRM_HET_OP_UPLOAD) {
        copy_rows(staged, row_bytes, data, pitch, piece.rows, row_bytes);
    } else {
        order.finish = [=] { copy_rows(data, pitch, staged, row_bytes, piece.rows, row_bytes); };
    }
    lane_.add(command, std::move(order), after);
    lane_.flush();
    claims_.push_back({offset, command->point().seqno});
}

std::shared_ptr<Fence> Copier::copy(const Copy &copy, After after) {
    const Rect &rect = copy.rect;
    const std::size_t element_size = copy.host->shape().element_size;
    if (takes_pointers_ && rect.area() * element_size >= pointers_from) {
        const auto address = reinterpret_cast<std::uintptr_t>(copy.host->address(rect));
        return lane_.submit(
            Order::of(op_, params_for(copy, rect, 0, address, copy.host->shape().pitch_bytes())),
            after);
    }
    if (element_size > piece_bytes) {
        throw Error(E2BIG, "an accel device copies elements of at most {} bytes", piece_bytes);
    }
    const std::uint64_t cols = std::min(rect.cols, piece_bytes / element_size);
    const std::uint64_t rows = piece_bytes / (cols * element_size);

    auto command = std::make_shared<Command>(lane_);
    for (auto row = rect.row; row < rect.row_end(); row += rows) {
        for (auto col = rect.col; col < rect.col_end(); col += cols) {
            copy_piece(command, copy, intersection(rect, {row, col, rows, cols}), after);
        }
    }
    return command;
}

} // namespace het::core::accel
