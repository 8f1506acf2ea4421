// SPDX-License-Identifier: MIT
#include "observe/trace/quote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace het::core::trace {
namespace {

/// The bytes of the character that `text` starts with, or 0 if that isn't UTF-8.
std::size_t character_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return 1;
    }
    if (length == 1 || length > 4 || length > text.size()) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const unsigned char next : text.substr(1, length - 1)) {
        if ((next & 0xc0U) != 0x80) {
            return 0;
        }
        code = code << 6U | (next & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least.at(length - 2) && code <= 0x10ffff && !surrogate ? length : 0;
}

} // namespace

std::string quote(std::string_view text) {
    std::string result = "\"";
    while (!text.empty()) {
        const auto lead = static_cast<unsigned char>(text.front());
        const std::size_t length = character_length(text);
        if (length == 0 || lead < ' ' || lead == 0x7f) {
            result += fmt::format(R"(\\x{:02x})", lead);
        } else {
            result += lead == '"' || lead == '\\' ? "\\" : "";
            result += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result + '"';
}

} // namespace het::core::trace
