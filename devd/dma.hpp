// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace het::devd {

static_assert(std::endian::native == std::endian::little, "the protocol's fields are used as is");

using core::Error;
using Bytes = std::span<const std::byte>;

/// How commands reach the driver's buffers. Any thread may call it. An access that isn't allowed
/// throws EFAULT, and may have been done in part.
class Dma {
public:
    Dma() = default;
    Dma(const Dma &) = delete;
    Dma &operator=(const Dma &) = delete;
    virtual ~Dma() = default;

    virtual void read(std::uint64_t address, std::span<std::byte> into) = 0;
    virtual void write(std::uint64_t address, Bytes from) = 0;
};

template <class T> Bytes bytes_of(const T &value) { return std::as_bytes(std::span(&value, 1)); }

/// The T that lies at `offset` of an untrusted message.
template <class T> T decode(Bytes message, std::size_t offset = 0) {
    if (offset > message.size() || message.size() - offset < sizeof(T)) {
        throw Error(EPROTO, "a message of {} bytes is cut short", message.size());
    }
    T value;
    std::memcpy(&value, message.data() + offset, sizeof value);
    return value;
}

} // namespace het::devd
