// SPDX-License-Identifier: MIT
// The byte format of what libhet and its helper processes exchange. Both come from one build.
#pragma once

#include "base/error.hpp"

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace het::core::source {

/// A struct whose `fields()` ties the members that are stored.
template <class T>
concept Record = requires(T &record) { record.fields(); };

template <class T> void encode(const T &value, std::string &bytes) {
    if constexpr (Record<T>) {
        std::apply([&](const auto &...field) { (encode(field, bytes), ...); },
                   const_cast<T &>(value).fields());
    } else if constexpr (std::is_trivially_copyable_v<T>) {
        bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        encode(value.size(), bytes);
        bytes += value;
    } else {
        encode(value.size(), bytes);
        for (const auto &element : value) {
            encode(element, bytes);
        }
    }
}

template <class T> std::string encode(const T &value) {
    std::string bytes;
    encode(value, bytes);
    return bytes;
}

/// Removes `count` bytes from the front of `bytes`, and returns them.
inline std::string_view take(std::string_view &bytes, std::size_t count) {
    if (count > bytes.size()) {
        throw Error(EPROTO, "a helper process gave an incomplete reply");
    }
    const std::string_view front = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return front;
}

template <class T> void decode(std::string_view &bytes, T &value) {
    if constexpr (Record<T>) {
        std::apply([&](auto &...field) { (decode(bytes, field), ...); }, value.fields());
    } else if constexpr (std::is_trivially_copyable_v<T>) {
        take(bytes, sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
    } else {
        std::size_t count = 0;
        decode(bytes, count);
        if constexpr (std::is_same_v<T, std::string>) {
            value = take(bytes, count);
        } else {
            while (value.size() < count) {
                decode(bytes, value.emplace_back());
            }
        }
    }
}

template <class T> T decode(std::string_view bytes) {
    T value{};
    decode(bytes, value);
    return value;
}

} // namespace het::core::source
