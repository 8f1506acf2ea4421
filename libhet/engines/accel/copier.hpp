// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/objects.hpp"

namespace het::core::accel {

/// The lane of uploads or of downloads. The device reaches a large rectangle where it lies, through
/// a plain pointer, unless an IOMMU would have to translate it page by page. The rest goes through
/// a ring of staging space that stays mapped, so that the device copies one piece while the host
/// packs the next.
class Copier {
public:
    Copier(const Node &node, drm_het_op op);

    std::shared_ptr<Fence> copy(const Copy &copy, After after);

private:
    struct Claim {
        std::size_t offset;
        std::uint64_t seqno; ///< the space is free once this job has been collected
    };
    struct Transfer {
        std::shared_ptr<Command> command;
        const Copy &copy;
        After after;
    };

    void submit(const Transfer &transfer, Order order);
    [[nodiscard]] Order by_pointer(const Copy &copy, const Rect &rect) const;
    std::size_t claim(std::size_t size);
    void stage_piece(const Transfer &transfer, const Rect &piece);
    void stage(const Transfer &transfer, const Rect &rect);
    void copy_huge_pages(const Transfer &transfer);

    bool takes_pointers_, translated_;
    drm_het_op op_;
    Node::Buffer staging_;
    Lane lane_;
    std::deque<Claim> claims_; ///< oldest first
    std::size_t next_offset_ = 0;
    std::uint64_t bytes_to_stage_ = 0; ///< before a pointer is tried again
};

} // namespace het::core::accel
