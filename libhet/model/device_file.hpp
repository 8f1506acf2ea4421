// SPDX-License-Identifier: MIT
// What the readers of a platform's tables share.
#pragma once

#include "base/text.hpp"
#include "document/document.hpp"
#include "model/platform.hpp"

namespace het::core::model {

using document::Field;
using document::Unit;

/// One of the `count` parts that a table stands for. In its names, '#' is its number.
struct Entry {
    Field table;
    std::uint32_t number;

    /// In lower case.
    [[nodiscard]] std::string name(const Field &field) const;

    template <class Part> [[nodiscard]] std::string new_name(const std::vector<Part> &parts) const {
        std::string own = name(table["name"]);
        if (std::ranges::count(parts, own, &Part::name) != 0) {
            table["name"].refuse(
                fmt::format("'{}' is taken; with a count, put # in the name", own));
        }
        return own;
    }

    template <class Part>
    [[nodiscard]] std::size_t index_in(const std::vector<Part> &parts, const Field &field) const {
        const auto found = std::ranges::find(parts, name(field), &Part::name);
        if (found == parts.end()) {
            std::string known;
            for (const Part &part : parts) {
                append_item(known, part.name);
            }
            field.refuse(fmt::format("unknown name '{}'; known here: {}", name(field),
                                     known.empty() ? "none" : known));
        }
        return static_cast<std::size_t>(found - parts.begin());
    }

    /// `crossed`, and the fabrics that it names.
    [[nodiscard]] std::vector<std::size_t> via(const Platform &platform,
                                               std::vector<std::size_t> crossed) const;
    /// The bytes that it has in flight.
    [[nodiscard]] double window() const;
};

void read_device(const Entry &entry, Platform &platform);

/// Sixteen hexadecimal digits.
std::uint64_t read_fingerprint(const Field &field);

} // namespace het::core::model
