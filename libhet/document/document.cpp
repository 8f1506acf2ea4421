// SPDX-License-Identifier: MIT
#include "document/document.hpp"

#include "base/descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <utility>

namespace het::core::document {
namespace {

constexpr double largest = 1e30;

bool same_letters(std::string_view a, std::string_view b) {
    constexpr auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
    return std::ranges::equal(a, b, {}, lower, lower);
}

bool printable(std::string_view text) {
    return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string listed(std::string_view words) {
    std::string list;
    for (const char c : words) {
        list += c == ' ' ? std::string_view(", ") : std::string_view(&c, 1);
    }
    return list;
}

} // namespace

std::optional<std::size_t> index_among(std::string_view word, std::string_view words) {
    for (std::size_t index = 0; !words.empty(); ++index) {
        const std::string_view next = words.substr(0, words.find(' '));
        if (same_letters(word, next)) {
            return index;
        }
        words.remove_prefix(std::min(next.size() + 1, words.size()));
    }
    return std::nullopt;
}

void check_size(const std::string &file, std::size_t bytes, std::size_t most) {
    if (bytes > most) {
        const bool in_kib = most < 1U << 20U;
        throw Error(E2BIG, "{}: it is larger than the limit of {} {}", file,
                    most >> (in_kib ? 10U : 20U), in_kib ? "KiB" : "MiB");
    }
}

std::string read_file(const std::string &path, std::size_t most) {
    std::string text;
    std::error_code unknown;
    if (const std::uintmax_t size = std::filesystem::file_size(path, unknown); !unknown) {
        check_size(path, size, most);
        text.reserve(size);
    }
    std::ifstream file(path, std::ios::binary);
    for (std::string block(1U << 16U, 0); file;) {
        file.read(block.data(), std::ssize(block));
        text.append(block, 0, static_cast<std::size_t>(file.gcount()));
        check_size(path, text.size(), most);
    }
    if (!file.eof()) {
        throw file_error("read", path);
    }
    return text;
}

void Document::set_key(std::string_view key) {
    auto known = key_numbers_.find(key);
    if (known == key_numbers_.end()) {
        const auto number = static_cast<std::uint32_t>(keys_.size());
        known = key_numbers_.emplace(keys_.emplace_back(key), number).first;
    }
    next_key_ = known->second;
}

void Document::add(Kind kind, Place place, double number) {
    if (nodes_.size() == max_values) {
        refuse(place, fmt::format("there are more than the limit of {} values", max_values));
    }
    const auto index = static_cast<std::uint32_t>(nodes_.size());
    nodes_.push_back(Node{number, place, index + 1, std::exchange(next_key_, 0), kind});
    if (kind == Kind::list || kind == Kind::table) {
        open_.push_back(index);
    }
    if (open_.size() > options_.max_depth) {
        refuse(place, fmt::format("it is nested deeper than the limit of {}", options_.max_depth));
    }
}

void Document::add_text(std::string_view text, Place place) {
    add(Kind::text, place, static_cast<double>(texts_.size()));
    std::ranges::replace_copy(text, std::back_inserter(texts_), '\0', '\1');
    texts_ += '\0';
}

void Document::close() {
    nodes_[open_.back()].end = static_cast<std::uint32_t>(nodes_.size());
    open_.pop_back();
}

void Document::refuse(Place place, std::string_view cause) const {
    const std::string column = options_.show_columns ? fmt::format(":{}", place.column) : "";
    throw Error(EINVAL, "{}:{}{}: {}", file_, place.line, column, cause);
}

Field Document::root() const { return {*this, 0}; }

void Field::refuse(std::string_view cause) const {
    std::string path;
    for (Field outer = document_->root(); outer.index_ != index_;) {
        Children inner = outer.children();
        std::size_t count = 0;
        for (; (*inner).node().end <= index_; ++inner) {
            ++count;
        }
        const std::string_view key = (*inner).key().substr(0, 64);
        if (outer.is(Kind::list)) {
            path += fmt::format("[{}]", count);
        } else {
            path += path.empty() ? "" : ".";
            path += printable(key) ? std::string(key) : fmt::format("{:?}", key);
        }
        outer = *inner;
    }
    document_->refuse(node().place, path.empty() ? cause : fmt::format("{}: {}", path, cause));
}

Field::Children Field::items() const {
    if (!is(Kind::list)) {
        refuse("must be an array");
    }
    return children();
}

Field::Children Field::items(std::string_view key) const {
    const auto list = find(key);
    return list ? list->items() : Children{document_, 0, 0};
}

Field::Children Field::members() const {
    if (!is(Kind::table)) {
        refuse("must be a table of keys and values");
    }
    return children();
}

std::optional<Field> Field::find(std::string_view key) const {
    std::optional<Field> found;
    for (const Field member : members()) {
        if (same_letters(member.key(), key) && std::exchange(found, member)) {
            member.refuse("is given twice");
        }
    }
    return found;
}

Field Field::operator[](std::string_view key) const {
    const auto found = find(key);
    if (!found) {
        refuse(fmt::format("'{}' is missing", key));
    }
    return *found;
}

void Field::only(std::string_view known) const {
    for (const Field member : members()) {
        if (!index_among(member.key(), known)) {
            member.refuse("unknown key; known here: " + listed(known));
        }
    }
}

std::string_view Field::text() const {
    return &document_->texts_[static_cast<std::size_t>(node().number)];
}

std::string_view Field::name() const {
    constexpr std::size_t longest = 1024;
    if (!is(Kind::text) || text().empty() || text().size() > longest || !printable(text())) {
        refuse(fmt::format("must be a string in quotes, of 1 to {} bytes and no control characters",
                           longest));
    }
    return text();
}

bool Field::flag() const {
    if (!is(Kind::flag)) {
        refuse("must be true or false");
    }
    return node().number != 0;
}

double Field::number() const {
    if (!is(Kind::number)) {
        refuse(is(Kind::text) ? "must be a number, without quotes" : "must be a number");
    }
    if (const double value = node().number; value < 0 || value > largest || std::isnan(value)) {
        refuse(value < 0 ? fmt::format("can't be negative, but is {}", value)
                         : fmt::format("must be at most {:g}", largest));
    }
    return node().number;
}

double Field::number(double least, double most) const {
    const double value = node().number;
    if (!is(Kind::number) || value < 0 || std::isnan(value)) {
        refuse(fmt::format("must be a number from {:g} to {:g}{}", least, most,
                           is(Kind::text) ? ", without quotes" : ""));
    }
    if (value < least || value > most) {
        refuse(fmt::format("must be from {:g} to {:g}", least, most));
    }
    return value;
}

double Field::quantity(Unit unit) const {
    if (!is(Kind::text)) {
        return number();
    }
    const std::string_view written = name();
    try {
        return parse_quantity(written, unit);
    } catch (const Error &error) {
        refuse(error.what());
    }
}

double Field::positive(Unit unit) const {
    const double value = quantity(unit);
    if (value < 1 / largest) {
        refuse("must be more than zero");
    }
    return value;
}

std::uint32_t Field::whole(std::uint32_t least, std::uint32_t most) const {
    const double value = number();
    if (value < least || value > most || value != std::floor(value)) {
        refuse(fmt::format("must be a whole number from {} to {}", least, most));
    }
    return static_cast<std::uint32_t>(value);
}

std::size_t Field::choice(std::string_view words) const {
    const auto index = index_among(name(), words);
    if (!index) {
        refuse(fmt::format("'{}' is none of {}", name(), listed(words)));
    }
    return *index;
}

bool Field::flag(std::string_view key, bool otherwise) const {
    const auto found = find(key);
    return found ? found->flag() : otherwise;
}

double Field::quantity(std::string_view key, Unit unit, double otherwise) const {
    const auto found = find(key);
    return found ? found->quantity(unit) : otherwise;
}

double Field::positive(std::string_view key, Unit unit, double otherwise) const {
    const auto found = find(key);
    return found ? found->positive(unit) : otherwise;
}

std::uint32_t Field::whole(std::string_view key, std::uint32_t least, std::uint32_t most,
                           std::uint32_t otherwise) const {
    const auto found = find(key);
    return found ? found->whole(least, most) : otherwise;
}

} // namespace het::core::document
