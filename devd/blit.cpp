// SPDX-License-Identifier: MIT
#include "blit.hpp"

#include "base/tiling.hpp"

namespace het::devd {
namespace {

/// DMA is so fast that a piece of this size delays a cancel no longer than a CPU's smaller one.
constexpr std::uint64_t dma_piece_bytes = 64U << 20U;

struct Side {
    Client::Matrix matrix;
    Rect rect;

    /// `tile` is counted from the start of the rectangle.
    [[nodiscard]] Rect part(const Rect &tile) const {
        return {rect.row + tile.row, rect.col + tile.col, tile.rows, tile.cols};
    }
};

/// Pins the daemon's copy of `matrix` on the device, if there is one or an upload can make one.
std::optional<Store::Pin> pin_on_device(Client &client, Job &job, Store::Matrix &matrix,
                                        bool uploads) {
    Processor &processor = client.processor();
    const std::array use{Store::Use{&matrix, uploads}};
    if (auto pin = processor.store().pin_if_ready(use, processor.daemon());
        pin || !uploads || client.has_had_worker()) {
        return pin;
    }
    try {
        return processor.store().pin(use, processor.daemon(), job.wait_context());
    } catch (const Error &error) {
        if (error.code() != ENOMEM && error.code() != ENODATA) {
            throw;
        }
        return std::nullopt;
    }
}

bool blit_by_dma(Client &client, Job &job, const Side &from, const Side &to) {
    const bool uploads = from.matrix->client_pages != nullptr;
    const Side &host = uploads ? from : to;
    const Side &device = uploads ? to : from;
    InProcessRunner &daemon = *client.processor().daemon();
    if (daemon.discrete() == nullptr || !host.matrix->client_pages || device.matrix->client_pages) {
        return false;
    }
    const auto pin = pin_on_device(client, job, *device.matrix, uploads);
    if (pin) {
        const Client::CopySize size{from.rect.rows, from.rect.cols, from.matrix->shape.element_size,
                                    dma_piece_bytes};
        client.copy_in_pieces(job, size, [&](const Rect &tile) {
            const auto held = host.matrix->client_pages->hold_for_dma();
            daemon.copy_directly(
                uploads ? core::policy::Direction::upload : core::policy::Direction::download,
                device.matrix->id, device.part(tile), host.matrix->id, host.part(tile));
        });
    }
    return pin.has_value();
}

void blit_in_host(Client &client, Job &job, const Side &from, const Side &to) {
    Store &store = client.processor().store();
    const std::uint64_t size = from.matrix->shape.element_size;
    store.read(*from.matrix, from.rect, job.wait_context(),
               [&](const std::byte *source, std::size_t source_pitch) {
                   store.write(
                       *to.matrix, to.rect, job.wait_context(),
                       [&](std::byte *target, std::size_t target_pitch) {
                           client.copy_in_pieces(
                               job, {from.rect.rows, from.rect.cols, size}, [&](const Rect &tile) {
                                   core::copy_rows(
                                       target + (tile.row * target_pitch) + (tile.col * size),
                                       target_pitch,
                                       source + (tile.row * source_pitch) + (tile.col * size),
                                       source_pitch, tile.rows, tile.cols * size);
                               });
                       });
               });
}

} // namespace

void blit(Client &client, Job &job) {
    const auto order = job.body<het_cmd_blit>();
    const auto &[row, col, rows, cols] = order.rect;
    const Side from{client.memory(order.from), {row, col, rows, cols}};
    const Side to{client.memory(order.to), {order.to_row, order.to_col, rows, cols}};
    if (order.from == order.to) {
        throw Error(EINVAL, "a blit needs two memories");
    }
    check_copy(order.from, from.matrix->shape, from.rect, to.matrix->shape.element_size);
    check_copy(order.to, to.matrix->shape, to.rect, to.matrix->shape.element_size);
    const auto working = client.processor().energy().working();
    if (!blit_by_dma(client, job, from, to)) {
        blit_in_host(client, job, from, to);
    }
}

} // namespace het::devd
