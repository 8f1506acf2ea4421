// SPDX-License-Identifier: MIT
#include "document/document.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace het::core::document {
namespace {

struct Spelling {
    const char *what;
    std::array<std::string_view, 4> symbols;
    const char *example;
};

/// By Unit.
constexpr std::array<Spelling, 12> spellings{{
    {"time", {"s"}, "2.5 ms"},
    {"size", {"B"}, "64 MiB"},
    {"bandwidth", {"B/s"}, "25 GB/s"},
    {"frequency", {"Hz"}, "700 MHz"},
    {"power", {"W"}, "350 mW"},
    {"energy", {"J"}, "4 mJ"},
    {"energy for a byte", {"J/B"}, "40 pJ/B"},
    {"operations", {"OP", "FLOP"}, "2 GOP"},
    {"speed", {"OP/s", "FLOP/s", "OPS", "FLOPS"}, "11 TOP/s"},
    {"temperature", {"C", "°C"}, "45 C"},
    {"thermal resistance", {"K/W"}, "5 K/W"},
    {"heat capacity", {"J/K"}, "20 J/K"},
}};

struct Prefix {
    std::string_view symbol;
    double times, over;
};

constexpr std::array<Prefix, 17> prefixes{{
    {"", 1, 1},
    {"p", 1, 1e12},
    {"n", 1, 1e9},
    {"u", 1, 1e6},
    {"\u00b5", 1, 1e6},
    {"\u03bc", 1, 1e6},
    {"m", 1, 1e3},
    {"k", 1e3, 1},
    {"K", 1e3, 1},
    {"M", 1e6, 1},
    {"G", 1e9, 1},
    {"T", 1e12, 1},
    {"P", 1e15, 1},
    {"Ki", 0x1p10, 1},
    {"Mi", 0x1p20, 1},
    {"Gi", 0x1p30, 1},
    {"Ti", 0x1p40, 1},
}};

/// "mB" and "Ms" are slips for "MB" and "ms", and a billion times off.
bool suits(const Prefix &prefix, Unit unit) {
    const bool counts = unit == Unit::bytes || unit == Unit::bytes_per_s || unit == Unit::hertz ||
                        unit == Unit::ops || unit == Unit::ops_per_s;
    return counts ? prefix.over == 1 : prefix.times <= 1e3;
}

} // namespace

double parse_quantity(std::string_view text, Unit unit) {
    const Spelling &spelling = spellings.at(static_cast<std::size_t>(unit));
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || std::isnan(value)) {
        throw Error(EINVAL, "'{}' must be a number and a unit, as in '{}'", text, spelling.example);
    }
    if (value < 0) {
        throw Error(EINVAL, "can't be negative, but is {}", text);
    }
    std::string_view symbol(end, text.data() + text.size());
    symbol.remove_prefix(std::min(symbol.find_first_not_of(' '), symbol.size()));
    for (const Prefix &prefix : prefixes) {
        if (suits(prefix, unit) && symbol.size() > prefix.symbol.size() &&
            symbol.starts_with(prefix.symbol) &&
            std::ranges::count(spelling.symbols, symbol.substr(prefix.symbol.size())) != 0) {
            if (value * prefix.times > 1e30) {
                throw Error(EINVAL, "'{}' is too large", text);
            }
            return value * prefix.times / prefix.over;
        }
    }
    throw Error(EINVAL, "'{}' needs a unit of {}, as in '{}'", text, spelling.what,
                spelling.example);
}

} // namespace het::core::document
