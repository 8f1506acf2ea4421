// SPDX-License-Identifier: MIT
#include "input/builder.hpp"

#include <nlohmann/json.hpp>

namespace het::sim {
namespace {

using core::document::Document;
using Kind = Document::Kind;

/// The parser tells no places, so this notes how far it has read.
struct Cursor {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char *;
    using reference = const char &;

    const char *at;
    const char **reached;

    reference operator*() const { return *at; }
    Cursor &operator++() {
        *reached = ++at;
        return *this;
    }
    bool operator==(const Cursor &) const = default;
};

/// nlohmann's SAX interface.
class Handler {
public:
    Handler(std::string_view text, Document &document)
        : reached(text.data()), document_(document), counted_(text.data()),
          line_start_(text.data()) {}

    bool null() { return add(Kind::null); }
    bool boolean(bool value) { return add(Kind::flag, value ? 1 : 0); }
    bool number_integer(std::int64_t value) {
        return add(Kind::number, static_cast<double>(value));
    }
    bool number_unsigned(std::uint64_t value) {
        return add(Kind::number, static_cast<double>(value));
    }
    bool number_float(double value, const std::string & /*text*/) {
        return add(Kind::number, value);
    }
    bool binary(nlohmann::json::binary_t & /*bytes*/) { return null(); }
    bool start_object(std::size_t /*size*/) { return add(Kind::table); }
    bool start_array(std::size_t /*size*/) { return add(Kind::list); }
    bool end_object() { return end_array(); }
    bool end_array() {
        document_.close();
        token_start();
        return true;
    }
    bool string(std::string &text) {
        document_.add_text(text, token_start());
        return true;
    }
    bool key(std::string &text) {
        document_.set_key(text);
        token_start();
        return true;
    }
    bool parse_error(std::size_t /*offset*/, const std::string & /*token*/,
                     const nlohmann::json::exception &error) {
        std::string_view cause = error.what();
        cause = cause.substr(0, cause.find("; last read"));
        const auto colon = cause.find(": ");
        cause.remove_prefix(colon != std::string_view::npos ? colon + 2 : cause.find("] ") + 2);
        document_.refuse(token_start(), cause.substr(0, 200));
    }

    const char *reached;

private:
    bool add(Kind kind, double number = 0) {
        document_.add(kind, token_start(), number);
        return true;
    }

    /// Of what has been read since the last call.
    Document::Place token_start() {
        std::optional<Document::Place> start;
        const auto here = [&] {
            return Document::Place{line_, static_cast<std::uint32_t>(counted_ - line_start_ + 1)};
        };
        for (; counted_ != reached; ++counted_) {
            if (*counted_ == '\n') {
                ++line_;
                line_start_ = counted_ + 1;
            } else if (!start && *counted_ > ' ' && *counted_ != ',' && *counted_ != ':') {
                start = here();
            }
        }
        return start.value_or(here());
    }

    Document &document_;
    const char *counted_, *line_start_;
    std::uint32_t line_ = 1;
};

} // namespace

Document parse_json(std::string_view text, const std::string &file) {
    Document document(file);
    Handler handler(text, document);
    nlohmann::json::sax_parse(Cursor{text.begin(), &handler.reached},
                              Cursor{text.end(), &handler.reached}, &handler);
    return document;
}

} // namespace het::sim
