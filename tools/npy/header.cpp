// SPDX-License-Identifier: MIT
#include "npy/header.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <set>

namespace het::npy {
namespace {

using core::Error;

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

/// NumPy's name for a type, without the byte order: "f4" for f32.
std::string code_of(het_type type) {
    return fmt::format("{}{}", core::name_of(type).front(), core::size_of(type));
}

/// The few Python literals that a header holds. None of them nests.
class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    bool at_end() {
        skip_space();
        return rest_.empty();
    }

    bool accept(std::string_view token) {
        skip_space();
        const bool found = rest_.starts_with(token);
        rest_.remove_prefix(found ? token.size() : 0);
        return found;
    }

    void expect(std::string_view token) {
        if (!accept(token)) {
            refuse(fmt::format("'{}'", token));
        }
    }

    std::string_view string() {
        skip_space();
        const bool quoted = rest_.starts_with('\'') || rest_.starts_with('"');
        const auto end = quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
        if (end == std::string_view::npos) {
            refuse("a string");
        }
        const auto text = rest_.substr(1, end - 1);
        rest_.remove_prefix(end + 1);
        return text;
    }

    bool boolean() {
        if (accept("True")) {
            return true;
        }
        if (!accept("False")) {
            refuse("True or False");
        }
        return false;
    }

    std::uint64_t length() {
        skip_space();
        std::uint64_t value = 0;
        const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
        if (error != std::errc{}) {
            refuse("a length from 0 to 2^64 - 1");
        }
        rest_ = {end, rest_.end()};
        accept("L"); // as Python 2 wrote it
        return value;
    }

    /// Calls `item` for each of a comma-separated list, which may end with a comma.
    template <class Item> void list(std::string_view open, std::string_view close, Item item) {
        expect(open);
        while (!accept(close)) {
            item();
            if (!accept(",")) {
                expect(close);
                return;
            }
        }
    }

    [[noreturn]] void refuse(std::string_view expected) const {
        throw Error(EBADMSG, "the header is damaged: expected {} at {:?}", expected,
                    rest_.substr(0, 24));
    }

private:
    void skip_space() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    }

    std::string_view rest_;
};

[[noreturn]] void refuse_type(std::string_view what) {
    throw Error(EINVAL,
                "its type is {}, and het has only floats of 16 to 64 bits and integers of 8 to 64: "
                "convert it with astype()",
                what);
}

std::string describe_type(std::string_view code, std::string_view descr) {
    using Kind = std::pair<std::string_view, std::string_view>;
    constexpr std::array kinds{Kind{"b", "bool"},     Kind{"f1", "longdouble"},
                               Kind{"c", "complex"},  Kind{"O", "object"},
                               Kind{"S", "bytes"},    Kind{"U", "str"},
                               Kind{"M", "datetime"}, Kind{"m", "timedelta"}};
    const auto shown = fmt::format("{:?}", descr.substr(0, 24));
    for (const auto &[prefix, name] : kinds) {
        if (code.starts_with(prefix)) {
            return fmt::format("{} ({})", name, shown);
        }
    }
    return fmt::format("unknown ({})", shown);
}

void read_type(Scanner &scanner, Header &header) {
    if (scanner.accept("[")) {
        refuse_type("structured");
    }
    const auto descr = scanner.string();
    const auto code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    header.swapped = descr.find_first_of("<>") == 0 && descr.front() != native_order;
    for (unsigned index = HET_I8; index <= last_type; ++index) {
        header.type = static_cast<het_type>(index);
        if (code == code_of(header.type)) {
            return;
        }
    }
    refuse_type(describe_type(code, descr));
}

} // namespace

Header parse_header(std::string_view dict) {
    Header header;
    Scanner scanner(dict);
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    scanner.list("{", "}", [&] {
        const auto key = scanner.string();
        if (missing.erase(key) == 0) {
            throw Error(EBADMSG, "the header is damaged: the key {:?} is unknown or repeated",
                        key.substr(0, 24));
        }
        scanner.expect(":");
        if (key == "descr") {
            read_type(scanner, header);
        } else if (key == "fortran_order") {
            header.fortran_order = scanner.boolean();
        } else {
            scanner.list("(", ")", [&] { header.shape.push_back(scanner.length()); });
        }
    });
    if (!scanner.at_end()) {
        scanner.refuse("its end");
    }
    if (!missing.empty()) {
        throw Error(EBADMSG, "the header is damaged: it has no '{}'", *missing.begin());
    }
    return header;
}

std::string format_header(const Array &array) {
    constexpr std::size_t alignment = 64;
    constexpr std::size_t prefix = magic.size() + 4;
    auto dict =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                    core::size_of(array.type()) == 1 ? '|' : native_order, code_of(array.type()),
                    fmt::join(array.shape(), ", "), array.shape().size() == 1 ? "," : "");
    const auto length = (core::ceil_div(prefix + dict.size() + 1, alignment) * alignment) - prefix;
    dict.resize(length - 1, ' ');
    const std::string version_and_length{1, 0, static_cast<char>(length & 0xffU),
                                         static_cast<char>(length >> 8U)};
    return fmt::format("{}{}{}\n", magic, version_and_length, dict);
}

} // namespace het::npy
