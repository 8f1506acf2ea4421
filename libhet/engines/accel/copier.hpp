// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/objects.hpp"

namespace het::core::accel {

/// The queue of uploads or of downloads. The device accesses a large rectangle in place, through a
/// plain pointer, unless an IOMMU would have to translate it page by page. Other copies go through
/// a staging ring that stays mapped, so the device copies one chunk while the host packs the next.
class Copier {
public:
    Copier(const Node &node, drm_het_op op);

    std::shared_ptr<Fence> copy(const Copy &copy, After after);

private:
    struct Reservation {
        std::size_t offset;
        std::uint64_t seqno; ///< the space is free once this job has been collected
    };
    struct Transfer {
        std::shared_ptr<Command> command;
        const Copy &copy;
        After after;
    };

    void submit(const Transfer &transfer, JobRequest request);
    [[nodiscard]] JobRequest by_pointer(const Copy &copy, const Rect &rect) const;
    std::size_t reserve(std::size_t size);
    void stage_chunk(const Transfer &transfer, const Rect &chunk);
    void stage(const Transfer &transfer, const Rect &rect);
    void copy_huge_pages(const Transfer &transfer);

    bool takes_pointers_, translated_;
    drm_het_op op_;
    Node::Buffer staging_;
    DriverQueue queue_;
    std::deque<Reservation> reservations_; ///< oldest first
    std::size_t next_offset_ = 0;
    std::uint64_t bytes_to_stage_ = 0; ///< before a pointer is tried again
};

} // namespace het::core::accel
