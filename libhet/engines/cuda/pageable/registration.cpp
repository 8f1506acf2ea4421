// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/registration.hpp"

#include "engines/cuda/pageable/claim.hpp"

namespace het::core::cuda {
namespace {

constexpr std::size_t chunk_bytes = 16U << 20U;
/// Unregistering waits for all that the device is doing, so it is done for many chunks at once.
constexpr std::size_t most_chunks = 16;

using Registered = Owned<void *, cuMemHostUnregister>;

/// Null if the driver refuses: part of it is registered already, say, or is a device's.
Registered register_pages(std::span<std::byte> pages, Direction direction) {
    // Pinning for writing fails on a read-only mapping, and would dirty or duplicate a file's
    // pages.
    CUresult result =
        direction == Direction::upload
            ? cuMemHostRegister(pages.data(), pages.size(), CU_MEMHOSTREGISTER_READ_ONLY)
            : CUDA_ERROR_NOT_SUPPORTED;
    if (result == CUDA_ERROR_NOT_SUPPORTED) {
        result = cuMemHostRegister(pages.data(), pages.size(), 0);
    }
    return Registered(result == CUDA_SUCCESS ? pages.data() : nullptr);
}

/// Copies whole pages until it has to give up, and returns how many bytes that was.
std::size_t copy_chunks(const Block &pages, Direction direction, Streams streams) {
    const Claim claim = try_to_claim_pages(host_span(pages, direction));
    if (!claim) {
        return 0;
    }
    const Pieces chunks(pages, chunk_bytes);
    std::vector<Registered> registered;
    std::size_t copied = 0;
    drain_on_failure(streams.copies, [&] {
        for (std::size_t index = 0; index < chunks.count() && idle(streams.launches); ++index) {
            if (registered.size() == most_chunks) {
                check(cuStreamSynchronize(streams.copies), "copying");
                registered.clear();
            }
            if (!registered.emplace_back(
                    register_pages(host_span(chunks[index], direction), direction))) {
                break;
            }
            copy_on_stream(chunks[index], streams.copies);
            copied += chunks[index].bytes();
        }
        check(cuStreamSynchronize(streams.copies), "copying");
    });
    return copied;
}

} // namespace

std::span<std::byte> host_span(const Block &block, Direction direction) {
    const Rows host = direction == Direction::upload ? block.from : block.to;
    return {host.data, ((block.height - 1) * host.pitch) + block.width};
}

void copy_by_registration(const Block &block, Direction direction, Streams streams,
                          const std::function<void(const Block &)> &stage) {
    const auto host = host_span(block, direction);
    const auto pages = whole_pages(host);
    auto done = static_cast<std::size_t>(pages.data() - host.data());
    if (done > 0) {
        stage(block.part(0, 0, 1, done));
    }
    if (!pages.empty()) {
        done += copy_chunks(block.part(0, done, 1, pages.size()), direction, streams);
    }
    if (done < block.width) {
        stage(block.part(0, done, 1, block.width));
    }
}

} // namespace het::core::cuda
