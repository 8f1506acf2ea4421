// SPDX-License-Identifier: MIT
#include "document/document.hpp"

#include <toml++/toml.h>

namespace het::core::document {
namespace {

using Kind = Document::Kind;

Document::Place place_of(const toml::source_region &source) {
    return {std::max(source.begin.line, 1U), std::max(source.begin.column, 1U)};
}

void copy(const toml::node &node, Document &document) {
    const Document::Place place = place_of(node.source());
    if (const auto *table = node.as_table()) {
        document.add(Kind::table, place);
        for (const auto &[key, member] : *table) {
            document.set_key(key.str());
            copy(member, document);
        }
        document.close();
    } else if (const auto *array = node.as_array()) {
        document.add(Kind::list, place);
        for (const auto &item : *array) {
            copy(item, document);
        }
        document.close();
    } else if (const auto *text = node.as_string()) {
        document.add_text(text->get(), place);
    } else if (const auto *integer = node.as_integer()) {
        document.add(Kind::number, place, static_cast<double>(integer->get()));
    } else if (const auto *real = node.as_floating_point()) {
        document.add(Kind::number, place, real->get());
    } else {
        document.add(node.is_boolean() ? Kind::flag : Kind::null, place,
                     node.value_or(false) ? 1 : 0);
    }
}

/// toml++ limits the nesting of values, but recurses once for each part of a dotted key.
void check_dots(std::string_view text, const Document &document, std::size_t max_depth) {
    const std::size_t most = 4 * max_depth;
    Document::Place place;
    std::size_t dots = 0;
    for (const char c : text) {
        dots = c == '\n' || c == ',' ? 0 : dots + (c == '.' ? 1 : 0);
        place.line += c == '\n' ? 1 : 0;
        if (dots > most) {
            document.refuse(place,
                            fmt::format("it is nested deeper than the limit of {}", max_depth));
        }
    }
}

} // namespace

Document parse_toml(std::string_view text, const std::string &file, Options options) {
    check_size(file, text.size(), max_toml_bytes);
    Document document(file, options);
    check_dots(text, document, options.max_depth);
    try {
        copy(toml::parse(text), document);
    } catch (const toml::parse_error &error) {
        document.refuse(place_of(error.source()), error.description());
    }
    return document;
}

} // namespace het::core::document
