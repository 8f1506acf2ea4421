// SPDX-License-Identifier: MIT
// Figures and tables, for people.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace het::cli {

/// "measured", "modelled" or "simulated".
std::string_view origin_name(std::uint32_t origin);

/// "cpu", "gpu" or "accelerator".
std::string_view kind_name(std::uint32_t kind);

/// Three digits and an SI prefix: "12.3 ms".
std::string si(double value, std::string_view unit);

/// "12.3 ms (measured)".
std::string si(double value, std::string_view unit, std::uint32_t origin);

/// "12%".
std::string percent(double part);

using Row = std::vector<std::string>;

/// The first row has the headings, and no row is longer.
std::string format_table(const std::vector<Row> &rows);
void print_table(const std::vector<Row> &rows, std::FILE *stream = stdout);

const char *use_name(std::uint32_t use);
const char *basis_name(std::uint32_t basis);

} // namespace het::cli
