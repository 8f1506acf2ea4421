// SPDX-License-Identifier: MIT
// What the daemon and a worker say to each other, in packets. A worker is this very program.
#pragma once

#include "run/call.hpp"

namespace het::devd::worker {

/// Where a worker finds its socket.
inline constexpr int socket_fd = 3;
inline constexpr const char *option = "--worker";

/// The first packet. The worker's current folder is its own to write to.
struct Setup {
    std::array<char, 64> device{};
    unsigned threads = 0;
    bool share_host_memory = true;
};

/// Runner's calls. All but `drop` get an Answer.
enum class Op : std::uint8_t {
    attach,
    drop,
    load,
    unload,
    push,
    pull,
    compile,
    resolve_range,
    run
};

struct Request {
    Op op{};
    bool all_zero = false;
    bool cuda = false;
    Id id = 0;
    Shape shape;
    Rect rect;
    core::Extent group{};
    std::size_t entry_size = 0; ///< a source's file holds the entry's name, then its text
    std::size_t text_size = 0;
};

struct CallRequest {
    Request head;
    Call call;
};

/// The daemon trusts none of it.
struct Answer {
    std::int64_t error = 0;
    std::int64_t run_ns = 0;
    std::uint64_t skipped_access = 0;
    core::Slice slice;
    std::array<char, 1024> text{};
};

} // namespace het::devd::worker
