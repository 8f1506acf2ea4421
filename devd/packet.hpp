// SPDX-License-Identifier: MIT
// Bytes and descriptors over a Unix socket.
#pragma once

#include "checked.hpp"
#include "dma.hpp"

#include <vector>

namespace het::devd {

/// Sends all of `bytes`, with `file` unless that is empty.
void send_packet(const Descriptor &socket, Bytes bytes, const Descriptor &file = {});

/// Waits for some bytes and returns how many came: none if the other side has hung up. Appends the
/// descriptors that came with them to `files`.
std::size_t receive_packet(const Descriptor &socket, std::span<std::byte> into,
                           std::vector<Descriptor> &files);

} // namespace het::devd
