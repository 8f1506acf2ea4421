// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/decode.hpp"

#include <algorithm>
#include <map>

namespace het::core::cuda::ptx {
namespace {

struct Meaning {
    Op op;
    unsigned flops;
};

/// Whatever isn't listed is one operation with an unknown result.
Meaning meaning_of(std::string_view name) {
    static const std::map<std::string_view, Meaning> table{
        {"mov", {Op::copy, 0}},        {"cvta", {Op::copy, 0}},      {"cvt", {Op::convert, 1}},
        {"add", {Op::add, 1}},         {"sub", {Op::subtract, 1}},   {"mul", {Op::multiply, 1}},
        {"mad", {Op::multiply, 2}},    {"fma", {Op::unknown, 2}},    {"dp4a", {Op::unknown, 8}},
        {"div", {Op::divide, 1}},      {"rem", {Op::remainder, 1}},  {"neg", {Op::negate, 1}},
        {"abs", {Op::absolute, 1}},    {"min", {Op::minimum, 1}},    {"max", {Op::maximum, 1}},
        {"and", {Op::bit_and, 1}},     {"or", {Op::bit_or, 1}},      {"xor", {Op::bit_xor, 1}},
        {"not", {Op::bit_not, 1}},     {"shl", {Op::shift_left, 1}}, {"shr", {Op::shift_right, 1}},
        {"bfe", {Op::bit_field, 1}},   {"selp", {Op::select, 1}},    {"setp", {Op::compare, 1}},
        {"ld", {Op::load, 0}},         {"ldu", {Op::load, 0}},       {"st", {Op::store, 0}},
        {"atom", {Op::atomic, 1}},     {"red", {Op::atomic, 1}},     {"bar", {Op::barrier, 0}},
        {"barrier", {Op::barrier, 0}}, {"membar", {Op::unknown, 0}}, {"fence", {Op::unknown, 0}},
        {"call", {Op::hidden, 0}},     {"cp", {Op::hidden, 0}},      {"tex", {Op::hidden, 0}},
        {"mma", {Op::hidden, 0}},      {"wmma", {Op::hidden, 0}},    {"wgmma", {Op::hidden, 0}}};
    const auto found = table.find(name);
    return found != table.end() ? found->second : Meaning{Op::unknown, 1};
}

std::optional<Number> number_of(std::string_view word) {
    static const std::map<std::string_view, std::uint8_t> widths{
        {"8", 8}, {"16", 16}, {"32", 32}, {"64", 64}, {"16x2", 32}, {"128", 128}};
    if (word == "pred") {
        return Number{1};
    }
    word.remove_prefix(word.starts_with("bf") ? 1 : 0);
    const auto width = widths.find(word.substr(1));
    if (width == widths.end() || word.find_first_of("subf") != 0) {
        return std::nullopt;
    }
    // Two halves in one register are no more worked out than floats are.
    return Number{width->second, word[0] == 's', word[0] == 'f' || word.ends_with("x2")};
}

/// For floats, "ltu" and its like differ from "lt" only in what they say of a NaN.
std::optional<Relation> relation_of(std::string_view word) {
    static const std::map<std::string_view, Relation> table{
        {"eq", {false, true, false}}, {"ne", {true, false, true}},  {"lt", {true, false, false}},
        {"le", {true, true, false}},  {"gt", {false, false, true}}, {"ge", {false, true, true}},
        {"lo", {true, false, false}}, {"ls", {true, true, false}},  {"hi", {false, false, true}},
        {"hs", {false, true, true}}};
    const auto found = table.find(word.substr(0, 2));
    return found != table.end() ? std::optional(found->second) : std::nullopt;
}

/// Whether evaluate() can work out the result of an arithmetic instruction.
bool computable(const Instruction &instruction) {
    const Number &type = instruction.type;
    switch (instruction.op) {
    case Op::copy:
    case Op::select:
        return type.bits <= 64;
    case Op::compare:
        return !type.is_float || type.bits >= 32;
    default:
        return type.bits <= 64 && !type.is_float && !instruction.source_type.is_float;
    }
}

} // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> parts;
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) < text.size();) {
        at += parts.emplace_back(text.substr(at, text.find_first_of(separators, at) - at)).size();
    }
    return parts;
}

Instruction decode(std::string_view opcode) {
    const auto words = split(opcode, ".:");
    const auto has = [&](auto... any) { return ((std::ranges::count(words, any) != 0) || ...); };
    const Meaning meaning = meaning_of(words.at(0));
    Instruction result{.op = meaning.op, .flops = meaning.flops};

    std::vector<Number> types;
    for (const std::string_view word : words) {
        if (const auto type = number_of(word)) {
            types.push_back(*type);
        }
    }
    if (!types.empty()) {
        result.type = types.front();
        result.source_type = types.back();
    }
    const unsigned lanes = 1 + (has("v2") ? 1 : 0) + (has("v4") ? 3 : 0) + (has("v8") ? 7 : 0);
    result.bytes = lanes * result.type.bits / 8;
    result.float64 = result.flops != 0 && has("f64");
    if (has("shared", "local", "const", "param")) {
        result.space = Space::on_chip;
    } else if (has("global")) {
        result.space = Space::global;
    }
    if (has("wide", "hi")) {
        result.product = has("wide") ? Product::wide : Product::high;
    }

    if (result.op == Op::compare) {
        const auto relation = relation_of(words.at(1));
        result.relation = relation.value_or(Relation{});
        result.op = relation && !has("and", "or", "xor") ? Op::compare : Op::unknown;
    }
    const bool arithmetic = result.op <= Op::compare;
    if ((arithmetic && (!computable(result) || has("sat", "relu"))) ||
        (result.op == Op::barrier && has("warp"))) {
        result.op = Op::unknown;
    }
    return result;
}

} // namespace het::core::cuda::ptx
