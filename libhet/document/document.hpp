// SPDX-License-Identifier: MIT
// A TOML or JSON file as one tree, in which each value knows its position. Platforms, workloads and
// het-schedd's configuration are all validated through it.
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>

namespace het::core::document {

/// What a figure measures. It is written with its unit ("2.5 ms"), or as a number of the plain one.
enum class Unit : std::uint8_t {
    seconds,
    bytes,
    bytes_per_s,
    hertz,
    watts,
    joules,
    joules_per_byte,
    ops,
    ops_per_s,
    celsius,
    kelvin_per_watt,
    joules_per_kelvin,
};

/// Throws EINVAL, with the cause alone.
double parse_quantity(std::string_view text, Unit unit);

/// Throws E2BIG if `bytes`, the size of `file`, is over `most`.
void check_size(const std::string &file, std::size_t bytes, std::size_t most);
/// Throws if the file can't be read, or has more than `most` bytes.
std::string read_file(const std::string &path, std::size_t most);

/// What differs between kinds of file.
struct Options {
    std::size_t max_depth = 32;
    bool show_columns = true; ///< errors start with "FILE:LINE:COLUMN:" instead of "FILE:LINE:"
};

class Field;

/// It is built value by value, in the order of the file.
class Document {
public:
    enum class Kind : std::uint8_t { null, flag, number, text, list, table };
    struct Place {
        std::uint32_t line = 1, column = 1;
    };

    static constexpr std::size_t max_values = 24'000'000;

    explicit Document(std::string file, Options options = {})
        : file_(std::move(file)), options_(options) {}

    /// Of the next value, which is in a table.
    void set_key(std::string_view key);
    /// A list or a table holds all that is added until close().
    void add(Kind kind, Place place, double number = 0);
    void add_text(std::string_view text, Place place);
    void close();

    [[noreturn]] void refuse(Place place, std::string_view cause) const;
    [[nodiscard]] Field root() const;

private:
    friend class Field;

    struct Node {
        double number; ///< or where its text starts in `texts_`, which ends with a NUL
        Place place;
        std::uint32_t end; ///< the node after all that it holds
        std::uint32_t key : 28;
        Kind kind : 4;
    };

    std::string file_;
    Options options_;
    std::deque<Node> nodes_;
    std::string texts_;
    std::deque<std::string> keys_{1};
    std::unordered_map<std::string_view, std::uint32_t> key_numbers_;
    std::uint32_t next_key_ = 0;
    std::deque<std::uint32_t> open_;
};

/// A value of a Document. Each call that finds it to be something else throws EINVAL, with the
/// file, the place and the path to it. Keys match in any letter case.
class Field {
public:
    using Kind = Document::Kind;

    /// The values in a list or a table, and an iterator over them.
    struct Children {
        const Document *document;
        std::uint32_t at, last;

        [[nodiscard]] Children begin() const { return *this; }
        [[nodiscard]] Children end() const { return {document, last, last}; }
        [[nodiscard]] bool empty() const { return at == last; }
        Field operator*() const { return {*document, at}; }
        void operator++() { at = document->nodes_[at].end; }
        bool operator==(const Children &) const = default;
    };

    Field(const Document &document, std::uint32_t index) : document_(&document), index_(index) {}

    [[noreturn]] void refuse(std::string_view cause) const;

    [[nodiscard]] bool is(Kind kind) const { return node().kind == kind; }
    [[nodiscard]] std::string_view key() const { return document_->keys_[node().key]; }

    [[nodiscard]] Children items() const;
    [[nodiscard]] Children members() const;
    [[nodiscard]] std::optional<Field> find(std::string_view key) const;
    [[nodiscard]] Field operator[](std::string_view key) const;
    /// The items of a list that may be left out.
    [[nodiscard]] Children items(std::string_view key) const;
    /// Refuses any key but `known`, which are in lower case and separated by spaces.
    void only(std::string_view known) const;

    /// Printable, and neither empty nor long.
    [[nodiscard]] std::string_view name() const;
    [[nodiscard]] bool flag() const;
    /// Figures are from 0 to 1e30.
    [[nodiscard]] double number() const;
    [[nodiscard]] double number(double least, double most) const;
    [[nodiscard]] double quantity(Unit unit) const;
    [[nodiscard]] double positive(Unit unit) const;
    [[nodiscard]] std::uint32_t whole(std::uint32_t least, std::uint32_t most) const;
    /// Which of `words`, separated by spaces, it is.
    [[nodiscard]] std::size_t choice(std::string_view words) const;

    // For a member that may be left out.
    [[nodiscard]] bool flag(std::string_view key, bool otherwise) const;
    [[nodiscard]] double quantity(std::string_view key, Unit unit, double otherwise = 0) const;
    [[nodiscard]] double positive(std::string_view key, Unit unit, double otherwise) const;
    [[nodiscard]] std::uint32_t whole(std::string_view key, std::uint32_t least, std::uint32_t most,
                                      std::uint32_t otherwise) const;

private:
    [[nodiscard]] const Document::Node &node() const { return document_->nodes_[index_]; }
    [[nodiscard]] Children children() const { return {document_, index_ + 1, node().end}; }
    [[nodiscard]] std::string_view text() const;

    const Document *document_;
    std::uint32_t index_;
};

/// The place of `word` among `words`, which are in lower case and separated by spaces.
std::optional<std::size_t> index_among(std::string_view word, std::string_view words);

inline constexpr std::size_t max_toml_bytes = 4U << 20U;

Document parse_toml(std::string_view text, const std::string &file, Options options = {});

} // namespace het::core::document
