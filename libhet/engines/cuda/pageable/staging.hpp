// SPDX-License-Identifier: MIT
#pragma once

#include "base/numa_map.hpp"
#include "engines/cuda/driver.hpp"
#include "engines/cuda/pageable/copiers.hpp"

namespace het::core::cuda {

/// A ring of pinned buffers through which pageable memory is copied, so that the CPU fills or
/// empties some while the copy engine works on others. One copy uses it at a time.
class Staging {
public:
    Staging(CUstream stream, Copiers &copiers, numa::Node node);

    /// Returns once the host's memory has been read.
    void upload(const Block &block);

    /// Enqueues as much as the ring holds, and returns the timed event of the first chunk.
    CUevent begin_download(const Block &block);
    /// Returns once the host's memory has been written.
    void finish_download(const Block &block);

private:
    static constexpr std::size_t slots = 8;
    static constexpr std::size_t slot_bytes = 2U << 20U;

    static Chunks cut(const Block &block);
    /// The chunk's side in the ring.
    [[nodiscard]] Rows slot(std::size_t index, const Block &chunk) const;
    void await(std::size_t index) const;
    void transfer(std::size_t index, const Block &chunk);
    void request(const Chunks &chunks, std::size_t index);
    /// Between the ring and pageable memory. The result is null if it is done already.
    Copiers::Task move(const Block &chunk, const Block &whole);

    CUstream stream_;
    Copiers &copiers_;
    std::shared_ptr<std::byte> ring_;
    std::array<Event, slots> events_; ///< of each slot's latest transfer
    std::size_t next_upload_ = 0;
};

} // namespace het::core::cuda
