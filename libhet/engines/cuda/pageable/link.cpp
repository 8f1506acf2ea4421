// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/link.hpp"

namespace het::core::cuda {
namespace {

/// Smaller copies are staged in less time than it takes to ask what their memory is.
constexpr std::size_t worth_asking_from = 64U << 10U;
/// Smaller copies have too few chunks to overlap, and fit in the ring, which hides their time.
constexpr std::size_t worth_choosing_from = 32U << 20U;

} // namespace

PageableLink::PageableLink(Direction direction, Streams streams, Copiers &copiers, numa::Node node)
    : direction_(direction), streams_(streams), staging_(streams.copies, copiers, node) {}

Pin PageableLink::pin_of(const Block &block) const {
    return block.bytes() >= worth_asking_from ? existing_pin(host_span(block, direction_))
                                              : nullptr;
}

std::optional<Way> PageableLink::choose(const Block &block) const {
    // The gaps between rows are other copies' data, and the program's to register or copy to.
    if (block.bytes() < worth_choosing_from || block.height > 1) {
        return std::nullopt;
    }
    const Way way = chooser_.choose(block.bytes());
    return way == Way::staging || idle(streams_.launches) ? way : Way::staging;
}

void PageableLink::carry_out(const Block &block, std::optional<Way> way) {
    const bool up = direction_ == Direction::upload;
    const auto start = way ? Clock::now() : Clock::time_point();
    if (way == Way::registration) {
        copy_by_registration(block, direction_, streams_, [&](const Block &rest) {
            if (!up) {
                staging_.begin_download(rest);
            }
            carry_out(rest, std::nullopt);
        });
    } else if (up) {
        staging_.upload(block);
    } else {
        staging_.finish_download(block);
    }
    if (way) {
        chooser_.observe(*way, block.bytes(), Clock::now() - start);
    }
}

void PageableLink::upload(const Block &block) { carry_out(block, choose(block)); }

CUevent PageableLink::begin_download(const Block &block) {
    download_way_ = choose(block);
    if (download_way_ != Way::registration) {
        return staging_.begin_download(block);
    }
    check(cuEventRecord(may_start_.get(), streams_.copies), "copying");
    return may_start_.get();
}

void PageableLink::finish_download(const Block &block) { carry_out(block, download_way_); }

} // namespace het::core::cuda
