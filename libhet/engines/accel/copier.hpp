// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/lane.hpp"

namespace het::core::accel {

/// The lane of uploads or of downloads. Data goes through a ring of staging space, in pieces, so
/// that the device copies one while the host packs the next.
class Copier {
public:
    Copier(const Node &node, drm_het_op op);

    /// `memory` is the device's number for `copy.device`.
    std::shared_ptr<Fence> copy(std::uint64_t memory, const Copy &copy, After after);

private:
    struct Claim {
        std::size_t offset;
        std::uint64_t seqno; ///< the space is free once this job has been collected
    };

    std::size_t claim(std::size_t size);
    void copy_piece(const std::shared_ptr<Command> &command, std::uint64_t memory, const Copy &copy,
                    const Rect &piece, After after);

    drm_het_op op_;
    Node::Buffer staging_;
    Lane lane_;
    std::deque<Claim> claims_; ///< oldest first
    std::size_t next_offset_ = 0;
};

} // namespace het::core::accel
