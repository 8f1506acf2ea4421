// SPDX-License-Identifier: MIT
#include "engines/cuda/staging.hpp"

#include <utility>

namespace het::core::cuda {

/// A copy cut to fit the slots: into runs of whole rows, or parts of one long row.
class Staging::Pieces {
public:
    struct Piece {
        Rows host, device;
        std::size_t width, height;
    };

    explicit Pieces(const Copy &copy)
        : whole_{rows_of(*copy.host, copy.rect), rows_of(*copy.device, copy.rect),
                 copy.rect.cols * copy.host->shape().element_size, copy.rect.rows} {
        if (whole_.width == whole_.host.pitch && whole_.width == whole_.device.pitch) {
            whole_.width *= std::exchange(whole_.height, 1);
        }
        // A middling copy still gets a few pieces, so that its two halves overlap.
        const std::size_t bytes =
            std::clamp(whole_.width * whole_.height / 4, slot_bytes / 8, slot_bytes);
        width_ = std::min(whole_.width, bytes);
        height_ = bytes / width_;
        across_ = ceil_div(whole_.width, width_);
    }

    [[nodiscard]] std::size_t count() const { return ceil_div(whole_.height, height_) * across_; }

    Piece operator[](std::size_t index) const {
        const std::size_t row = index / across_ * height_;
        const std::size_t byte = index % across_ * width_;
        const auto from = [&](Rows rows) {
            return Rows{rows.data + (row * rows.pitch) + byte, rows.pitch};
        };
        return {from(whole_.host), from(whole_.device), std::min(width_, whole_.width - byte),
                std::min(height_, whole_.height - row)};
    }

private:
    Piece whole_;
    std::size_t width_, height_, across_;
};

namespace {

void copy_on_host(Rows to, Rows from, std::size_t width, std::size_t height) {
    for (std::size_t row = 0; row < height; ++row) {
        std::memcpy(to.data + (row * to.pitch), from.data + (row * from.pitch), width);
    }
}

} // namespace

Staging::Staging(CUstream stream) : stream_(stream) {
    void *ring = nullptr;
    check(cuMemHostAlloc(&ring, slots * slot_bytes, 0), "allocating staging memory");
    ring_.reset(static_cast<std::byte *>(ring));
    for (Event &event : events_) {
        event = make_event(true);
    }
}

std::byte *Staging::slot(std::size_t index) const {
    return ring_.get() + (index % slots * slot_bytes);
}

void Staging::await(std::size_t index) const {
    check(cuEventSynchronize(events_.at(index % slots).get()), "copying");
}

void Staging::upload(const Copy &copy) {
    const Pieces pieces(copy);
    for (std::size_t index = 0; index < pieces.count(); ++index, ++next_upload_) {
        const auto piece = pieces[index];
        const Rows staged{slot(next_upload_), piece.width};
        await(next_upload_);
        copy_on_host(staged, piece.host, piece.width, piece.height);
        copy_rows(piece.device, staged, piece.width, piece.height, stream_);
        check(cuEventRecord(events_.at(next_upload_ % slots).get(), stream_), "copying");
    }
}

void Staging::request(const Pieces &pieces, std::size_t index) {
    if (index < pieces.count()) {
        const auto piece = pieces[index];
        copy_rows({slot(index), piece.width}, piece.device, piece.width, piece.height, stream_);
        check(cuEventRecord(events_.at(index % slots).get(), stream_), "copying");
    }
}

CUevent Staging::begin_download(const Copy &copy) {
    const Pieces pieces(copy);
    for (std::size_t index = 0; index < slots; ++index) {
        request(pieces, index);
    }
    return events_.front().get();
}

void Staging::finish_download(const Copy &copy) {
    const Pieces pieces(copy);
    for (std::size_t index = 0; index < pieces.count(); ++index) {
        const auto piece = pieces[index];
        await(index);
        copy_on_host(piece.host, {slot(index), piece.width}, piece.width, piece.height);
        request(pieces, index + slots);
    }
}

} // namespace het::core::cuda
