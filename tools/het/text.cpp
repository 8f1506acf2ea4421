// SPDX-License-Identifier: MIT
#include "text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace het::cli {
namespace {

std::string_view name_in(const std::array<std::string_view, 3> &names, std::uint32_t index) {
    return index < names.size() ? names.at(index) : "unknown";
}

} // namespace

std::string_view origin_name(std::uint32_t origin) {
    return name_in({"modelled", "measured", "simulated"}, origin);
}

std::string_view kind_name(std::uint32_t kind) {
    return name_in({"cpu", "gpu", "accelerator"}, kind);
}

std::string si(double value, std::string_view unit) {
    if (!std::isnormal(value)) {
        return fmt::format("{:g} {}", value, unit);
    }
    constexpr std::array prefixes{"p", "n", "u", "m", "", "k", "M", "G", "T", "P"};
    std::size_t prefix = 0;
    value *= 1e12;
    for (; std::abs(value) >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) {
        value /= 1000;
    }
    return fmt::format("{:.3g} {}{}", value, prefixes.at(prefix), unit);
}

std::string si(double value, std::string_view unit, std::uint32_t origin) {
    return fmt::format("{} ({})", si(value, unit), origin_name(origin));
}

std::string percent(double part) { return fmt::format("{:.0f}%", 100 * part); }

std::string format_table(const std::vector<Row> &rows) {
    std::string text;
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto &row : rows) {
        for (std::size_t i = 0; i + 1 < row.size(); ++i) {
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    for (const auto &row : rows) {
        for (std::size_t i = 0; i + 1 < row.size(); ++i) {
            text += fmt::format("{:<{}}  ", row[i], widths[i]);
        }
        text += row.back() + '\n';
    }
    return text;
}

void print_table(const std::vector<Row> &rows, std::FILE *stream) {
    fmt::print(stream, "{}", format_table(rows));
}

const char *use_name(std::uint32_t use) {
    static constexpr std::array names{"default", "read", "write", "update", "sum", "min", "max"};
    return names.at(use);
}

const char *basis_name(std::uint32_t basis) {
    static constexpr std::array names{"declared", "inferred", "checked"};
    return names.at(basis);
}

} // namespace het::cli
