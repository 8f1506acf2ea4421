// SPDX-License-Identifier: MIT
// Bytes and descriptors over a Unix socket.
#pragma once

#include "dma.hpp"
#include "fd.hpp"

#include <vector>

namespace het::devd {

/// Sends all of `bytes`, with `file` unless that is empty.
void send_packet(const Fd &socket, Bytes bytes, const Fd &file = {});

/// Waits for some bytes and returns how many came: none if the other side has hung up. Appends the
/// descriptors that came with them to `files`.
std::size_t receive_packet(const Fd &socket, std::span<std::byte> into, std::vector<Fd> &files);

} // namespace het::devd
