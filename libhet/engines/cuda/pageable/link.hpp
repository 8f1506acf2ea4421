// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/pageable/chooser.hpp"
#include "engines/cuda/pageable/pins.hpp"
#include "engines/cuda/pageable/registration.hpp"
#include "engines/cuda/pageable/staging.hpp"

namespace het::core::cuda {

/// One lane's copies between pageable memory and the device. One copy uses it at a time.
class PageableLink {
public:
    PageableLink(Direction direction, Streams streams, Copiers &copiers, numa::Node node);

    /// Null unless the block is large and turns out to be pinned, so that it needs none of this.
    /// Another copy may be under way.
    [[nodiscard]] Pin pin_of(const Block &block) const;

    /// Returns once the host's memory has been read.
    void upload(const Block &block);

    /// Doesn't block. finish_download() is due once the timed event that it returns has happened.
    CUevent begin_download(const Block &block);
    /// Returns once the host's memory has been written.
    void finish_download(const Block &block);

private:
    /// Nothing if the block can only be staged.
    [[nodiscard]] std::optional<Way> choose(const Block &block) const;
    /// All that the host has to do for the block, timed if there was a choice.
    void carry_out(const Block &block, std::optional<Way> way);

    Direction direction_;
    Streams streams_;
    Staging staging_;
    Chooser chooser_;
    std::optional<Way> download_way_;
    Event may_start_ = make_event(true);
};

} // namespace het::core::cuda
