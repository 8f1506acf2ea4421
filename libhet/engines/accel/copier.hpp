// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/memory.hpp"

namespace het::core::accel {

/// The queue of uploads or of downloads. The device itself copies to and from a registered buffer,
/// and reaches any other large rectangle through a plain pointer. Small ones go through a staging
/// ring that stays mapped, which saves the device's fault.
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
    [[nodiscard]] JobRequest by_blit(const Copy &copy, std::uint64_t registered) const;

    bool takes_pointers_;
    drm_het_op op_;
    Node::Buffer staging_;
    DriverQueue queue_;
    std::deque<Reservation> reservations_; ///< oldest first
    std::size_t next_offset_ = 0;
};

} // namespace het::core::accel
