// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/objects.hpp"

namespace het::core::accel {

/// The lane of uploads or of downloads. The device reaches a large rectangle where it lies, through
/// a plain pointer. A small one is cheaper to pack into a ring of staging space that stays mapped.
class Copier {
public:
    Copier(const Node &node, drm_het_op op);

    std::shared_ptr<Fence> copy(const Copy &copy, After after);

private:
    struct Claim {
        std::size_t offset;
        std::uint64_t seqno; ///< the space is free once this job has been collected
    };

    std::size_t claim(std::size_t size);
    void copy_piece(const std::shared_ptr<Command> &command, const Copy &copy, const Rect &piece,
                    After after);

    bool takes_pointers_;
    drm_het_op op_;
    Node::Buffer staging_;
    Lane lane_;
    std::deque<Claim> claims_; ///< oldest first
    std::size_t next_offset_ = 0;
};

} // namespace het::core::accel
