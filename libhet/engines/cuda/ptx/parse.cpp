// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/parse.hpp"

#include "engines/cuda/ptx/decode.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <string>
#include <unordered_map>

namespace het::core::cuda::ptx {
namespace {

using Text = std::string_view;
using Words = std::vector<Text>;

constexpr std::size_t max_text_bytes = 8U << 20U;
constexpr std::size_t max_statements = 1U << 15U;
constexpr std::size_t max_blocks = 1U << 12U;
constexpr Text blank = " \t\r\n";
constexpr Text punctuation = " \t\r\n,{}[]()|+";

/// Stand-ins for labels, among a block's successors.
constexpr Text next_block = "<next>";
constexpr Text function_end = "<end>";

std::string without_comments(Text text) {
    std::string result;
    for (const Text line : split(text, "\n")) {
        result.append(line.substr(0, line.find("//"))) += '\n';
    }
    return result;
}

/// An integer, or the bits of a float as in 0f3F800000.
std::optional<std::uint64_t> literal(Text word) {
    const bool negative = word.starts_with('-');
    word.remove_prefix(negative ? 1 : 0);
    const bool hex = word.starts_with('0') && word.find_first_of("xXfFdD") == 1;
    word.remove_prefix(hex ? 2 : 0);
    std::uint64_t bits = 0;
    if (std::from_chars(word.data(), word.data() + word.size(), bits, hex ? 16 : 10).ec !=
        std::errc{}) {
        return std::nullopt;
    }
    return negative ? -bits : bits;
}

/// The first operand, which may be a list in brackets, and the rest.
std::pair<Text, Text> first_operand(Text operands) {
    const auto start = std::min(operands.find_first_not_of(blank), operands.size());
    operands.remove_prefix(start);
    const auto from = operands.find_first_of("{(") == 0 ? operands.find_first_of("})") : 0;
    const auto comma = std::min(operands.find(',', from), operands.size());
    return {operands.substr(0, comma), operands.substr(comma)};
}

class Parser {
public:
    Parser(Text parameters, Text zeroed) : zeroed_(zeroed) {
        for (const Text declaration : split(parameters, ",")) {
            if (const Words words = split(declaration, blank); !words.empty()) {
                parameters_.push_back(words.back().substr(0, words.back().find('[')));
            }
        }
        // The first block stays empty, so that no loop has the function's start for its head.
        function_.blocks.emplace_back();
        end_block({next_block});
    }

    /// `text` starts after the body's opening brace.
    Function read(Text text) {
        for (std::size_t depth = 1, count = 0; depth != 0; ++count) {
            if (count > max_statements || function_.blocks.size() > max_blocks) {
                throw Unreadable("the function is too long");
            }
            text = text.substr(text.find_first_not_of(blank));
            const Text word = text.substr(0, text.find_first_of(" \t\r\n:;"));
            const auto after = text.find_first_not_of(blank, word.size());
            if (text[0] == '{' || text[0] == '}') {
                depth = text[0] == '{' ? depth + 1 : depth - 1;
                text.remove_prefix(1);
            } else if (text.substr(after).starts_with(':') &&
                       !text.substr(after).starts_with("::")) {
                label(word);
                text.remove_prefix(after + 1);
            } else {
                const auto end = text.find(word == ".loc" ? '\n' : ';');
                statement(text.substr(0, end));
                text = text.substr(end).substr(1);
            }
        }
        successors_.push_back({function_end});
        link();
        return std::move(function_);
    }

private:
    void end_block(Words successors, std::optional<Slot> choice = {}) {
        successors_.push_back(std::move(successors));
        function_.blocks.back().choice = choice;
        function_.blocks.emplace_back();
    }

    void label(Text name) {
        if (!function_.blocks.back().instructions.empty()) {
            end_block({next_block});
        }
        if (!labels_.emplace(name, function_.blocks.size() - 1).second) {
            throw Unreadable("two scopes have the same label");
        }
        last_label_ = name;
    }

    void link() {
        labels_[function_end] = function_.blocks.size();
        for (std::size_t index = 0; index < successors_.size(); ++index) {
            for (const Text name : successors_[index]) {
                function_.blocks[index].next.push_back(name == next_block ? index + 1
                                                                          : labels_.at(name));
            }
        }
    }

    void statement(Text text) {
        const auto take_word = [&text] {
            text = text.substr(text.find_first_not_of(blank));
            const Text word = text.substr(0, text.find_first_of(blank));
            text.remove_prefix(word.size());
            return word;
        };
        Text opcode = take_word();
        std::optional<Guard> guard;
        if (opcode.starts_with('@')) {
            const bool negated = opcode.starts_with("@!");
            guard = Guard{slot(opcode.substr(negated ? 2 : 1)), negated};
            opcode = take_word();
        }
        const Text name = opcode.substr(0, opcode.find('.'));
        if (name.empty()) {
            directive(opcode, split(text, punctuation));
        } else if (name == "bra") {
            jump(split(text, blank).at(0), guard);
        } else if (name == "ret" || name == "exit" || name == "trap") {
            jump(function_end, guard);
        } else if (name == "brx") {
            const Words operands = split(text, punctuation);
            if (guard || tables_.at(operands.at(1)).empty()) {
                throw Unreadable("a jump through a table is guarded or has no targets");
            }
            end_block(tables_.at(operands[1]), slot(operands[0]));
        } else {
            Instruction instruction = decode(opcode);
            instruction.guard = guard;
            add(std::move(instruction), text);
        }
    }

    void directive(Text name, const Words &words) {
        if (name == ".branchtargets") {
            tables_[last_label_] = words;
        } else if (name == ".reg") {
            // Only the declaration tells a register of inline assembly from a variable.
            for (const Text word : words) {
                slots_.try_emplace(word, new_slot({}));
            }
        }
    }

    void jump(Text target, const std::optional<Guard> &guard) {
        if (!guard) {
            end_block({target});
        } else {
            end_block(guard->negated ? Words{target, next_block} : Words{next_block, target},
                      guard->slot);
        }
    }

    void add(Instruction instruction, Text operands) {
        const auto [first, rest] = first_operand(operands);
        const bool has_result = !first.empty() && first[0] != '[' && !literal(first) &&
                                (instruction.op != Op::barrier || instruction.type.bits != 64);
        const Words sources = split(has_result ? rest : operands, punctuation);
        for (const Text word : split(has_result ? first : Text(), punctuation)) {
            instruction.results.push_back(slot(word));
        }
        if (instruction.op == Op::load && add_known_load(instruction, sources)) {
            return;
        }
        for (const Text word : sources) {
            instruction.sources.push_back(slot(word));
        }
        // A move that packs or unpacks, or a comparison that also gives its opposite.
        if (instruction.op <= Op::compare &&
            (instruction.results.size() != 1 || sources.empty() || sources.size() > 3 ||
             (instruction.op == Op::copy && sources.size() != 1))) {
            instruction.op = Op::unknown;
        }
        function_.blocks.back().instructions.push_back(std::move(instruction));
    }

    /// Makes a load from a parameter, or from the variable of zeros, into conversions.
    bool add_known_load(const Instruction &load, const Words &address) {
        const auto parameter = std::ranges::find(parameters_, address.at(0));
        if ((parameter == parameters_.end() && address[0] != zeroed_) || load.type.bits > 64) {
            return false;
        }
        std::size_t offset = address.size() > 1 ? literal(address[1]).value_or(0) : 0;
        for (const Slot result : load.results) {
            const Slot source = new_slot({.known = true});
            if (parameter != parameters_.end()) {
                function_.inputs.push_back(
                    {source, Input::Kind::parameter,
                     static_cast<std::size_t>(parameter - parameters_.begin()), offset});
            }
            function_.blocks.back().instructions.push_back({.op = Op::convert,
                                                            .type = load.type,
                                                            .source_type = load.type,
                                                            .guard = load.guard,
                                                            .results = {result},
                                                            .sources = {source}});
            offset += load.type.bits / 8;
        }
        return true;
    }

    Slot new_slot(const Value &value) {
        function_.slots.push_back(value);
        return static_cast<Slot>(function_.slots.size() - 1);
    }

    Slot slot(Text word) {
        static const std::map<Text, Input::Kind> geometry{{"%tid", Input::Kind::thread},
                                                          {"%ntid", Input::Kind::threads},
                                                          {"%ctaid", Input::Kind::block},
                                                          {"%nctaid", Input::Kind::blocks}};
        if (const auto found = slots_.find(word); found != slots_.end()) {
            return found->second;
        }
        const Slot made = slots_[word] = new_slot({});
        Value &value = function_.slots.back();
        if (const auto bits = literal(word)) {
            value = {.bits = *bits, .known = true};
        } else if (!word.starts_with('%')) {
            // Any address will do for a variable, so long as loops between two pointers add up.
            value = {.bits = 1U << 20U, .known = true, .on_chip = true};
        } else if (const auto kind = geometry.find(word.substr(0, word.find('.')));
                   kind != geometry.end() && word.back() >= 'x' && word.back() <= 'z') {
            function_.inputs.push_back(
                {made, kind->second, static_cast<std::size_t>(word.back() - 'x')});
        } else {
            value.varying = word.starts_with("%lane") || word == "%warpid";
        }
        return made;
    }

    Text zeroed_, last_label_;
    Words parameters_;
    Function function_;
    std::vector<Words> successors_; ///< of each block that has ended
    std::unordered_map<Text, Slot> slots_;
    std::unordered_map<Text, std::size_t> labels_;
    std::unordered_map<Text, Words> tables_;
};

} // namespace

Function parse(Text module, Text entry, Text zeroed) {
    const std::string head = ".entry " + std::string(entry) + "(";
    const auto start = module.find(head);
    if (start == Text::npos) {
        throw Unreadable("the module has no such kernel");
    }
    const std::string kept = without_comments(module.substr(start + head.size(), max_text_bytes));
    const Text text = kept;
    return Parser(text.substr(0, text.find(')')), zeroed)
        .read(text.substr(text.find('{')).substr(1));
}

} // namespace het::core::cuda::ptx
