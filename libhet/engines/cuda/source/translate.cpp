// SPDX-License-Identifier: MIT
#include "engines/cuda/source/translate.hpp"

#include "engines/cuda/source/library.hpp"
#include "opencl_c/slicing.hpp"

#include <set>

namespace het::core::cuda {
namespace {

using namespace opencl_c;
using Kind = Token::Kind;
using Names = std::set<std::string, std::less<>>;

constexpr std::string_view extensions =
    "cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
    "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
    "cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics cl_khr_int64_extended_atomics";

/// Ordinary names in OpenCL C, but keywords or macros to NVRTC.
constexpr std::string_view taken_in_cuda =
    "alignas alignof and and_eq bitand bitor catch char8_t char16_t char32_t class co_await "
    "co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete "
    "dynamic_cast explicit export friend mutable namespace new noexcept not not_eq nullptr "
    "operator "
    "or or_eq protected public reinterpret_cast requires static_assert static_cast template this "
    "thread_local throw try typeid typename using virtual wchar_t xor xor_eq assert offsetof";

constexpr std::string_view unsupported_words =
    "half half2 half3 half4 half8 half16 event_t sampler_t auto asm __asm __asm__ typeof __typeof "
    "__typeof__ _Generic _Complex _Atomic __int128 __generic";

/// Words that a bracket may follow without being a call.
constexpr std::string_view keywords = "if else for while do switch case return sizeof";
constexpr std::string_view type_words = "void bool signed unsigned struct union enum size_t "
                                        "ptrdiff_t intptr_t uintptr_t cl_mem_fence_flags";

[[noreturn]] void refuse(const Token &token, std::string_view what) {
    fail_at(token, "{} is outside the subset of OpenCL C that runs on CUDA", what);
}

/// Whether the declarator has a `*` of its own: not in a size, a struct or an initialiser.
bool declares_pointer(TokenSpan part) {
    for (std::size_t i = 0; i < part.size() && !part[i].is("="); ++i) {
        if (part[i].is("*")) {
            return true;
        }
        if (is_attribute(part, i)) {
            i = closing(part, i + 1);
        } else if (part[i].is_one_of("[ {")) {
            i = closing(part, i);
        }
    }
    return false;
}

/// What the source's own names may stand for. Scopes are ignored, so each use of this must fail to
/// compile, rather than change the meaning, where a name is hidden by another.
struct Vocabulary {
    Names functions, members, types, vector_types, array_types;

    explicit Vocabulary(const Unit &unit) {
        for (const Declaration &declaration : unit) {
            functions.emplace(declaration.name());
            const TokenSpan tokens = declaration.tokens;
            for (std::size_t i = 0; i < tokens.size(); ++i) {
                if (tokens[i].is("typedef")) {
                    learn_typedef(tokens, i);
                } else if (tokens[i].is_one_of("struct union")) {
                    learn_members(tokens, i);
                }
            }
        }
    }

    [[nodiscard]] bool is_type(const Token &word) const {
        return types.contains(word.text) || builtin_type(word.text);
    }
    [[nodiscard]] bool is_vector(const Token &word) const {
        return vector_types.contains(word.text) ||
               builtin_type(word.text).value_or(TypeName{}).lanes > 1;
    }

private:
    void learn_typedef(TokenSpan tokens, std::size_t start) {
        const auto end = find_outside_brackets(tokens, start, ";");
        while (start > 0 && tokens[start - 1].is_word()) {
            --start;
        }
        const TokenSpan statement = tokens.subspan(start, end - start);
        const auto specifiers = statement.first(find_outside_brackets(statement, 0, "{ [ ( ,"));
        const bool vector = std::ranges::any_of(specifiers, [&](auto &t) { return is_vector(t); });
        const bool array =
            std::ranges::any_of(specifiers, [&](auto &t) { return array_types.contains(t.text); });
        Typedefs typedefs;
        typedefs.learn(statement);
        for (const auto &[name, type] : typedefs.all()) {
            types.insert(name);
            if (type.indirections == 0 && vector) {
                vector_types.insert(name);
            } else if (type.indirections > 0 || array) {
                array_types.insert(name);
            }
        }
    }

    void learn_members(TokenSpan tokens, std::size_t keyword) {
        const auto open = find_outside_brackets(tokens, keyword, "{ ; , = *");
        if (open < tokens.size() && tokens[open].is("{") && !tokens[open - 1].is(")")) {
            const auto close = closing(tokens, open);
            if (close == open + 1) {
                refuse(tokens[open], "an empty struct");
            }
            for (const Token &token : tokens.subspan(open, close - open)) {
                members.insert(token.text);
            }
        }
    }
};

/// Translates one declaration.
class Translator {
public:
    Translator(const Vocabulary &vocabulary, const Declaration &declaration, Tokens &out)
        : vocabulary_(&vocabulary), declaration_(&declaration), in_(declaration.tokens),
          out_(&out) {}

    void run() {
        for (; at_ < in_.size(); ++at_) {
            switch (here().kind) {
            case Kind::word:
                word();
                break;
            case Kind::number:
                number();
                break;
            case Kind::character:
                character();
                break;
            case Kind::pragma:
                pragma();
                break;
            default:
                mark();
            }
        }
    }

private:
    [[nodiscard]] const Token &here() const { return in_[at_]; }
    /// An empty token past either end.
    [[nodiscard]] const Token &near(std::ptrdiff_t distance) const {
        static const Token nothing{.text = "@"};
        const auto index = at_ + static_cast<std::size_t>(distance);
        return index < in_.size() ? in_[index] : nothing;
    }
    /// The words around this token, which for a declaration are its specifiers.
    [[nodiscard]] bool neighbours_include(std::string_view words) const {
        for (const std::ptrdiff_t step : {-1, 1}) {
            for (auto distance = step; near(distance).is_word() && std::abs(distance) < 16;
                 distance += step) {
                if (near(distance).is_one_of(words)) {
                    return true;
                }
            }
        }
        return false;
    }

    void keep() { out_->push_back(here()); }
    void emit(std::string text) { out_->push_back({std::move(text), here().line, Kind::word}); }

    static std::string name_of(const Token &word, bool is_tag) {
        // In C a tag never hides another name, nor clashes with one.
        if (is_tag) {
            return "__het_tag_" + word.text;
        }
        return word.is_one_of(taken_in_cuda) ? "__het_" + word.text : word.text;
    }

    void word() {
        const Token &token = here();
        if (is_attribute(in_, at_)) {
            attribute();
        } else if (token.is_one_of(unsupported_words)) {
            refuse(token, "'" + token.text + "'");
        } else if (token.is("long") && neighbours_include("long double")) {
            refuse(token, "a type wider than 64 bits");
        } else if (near(-1).is_one_of(". ->")) {
            member();
        } else if (token.is_one_of("local __local")) {
            local();
        } else if (token.is_one_of("constant __constant")) {
            emit(neighbours_include("const") ? "" : "const");
        } else if (token.is("char") && !neighbours_include("signed unsigned")) {
            emit("signed char");
        } else if (token.is("restrict")) {
            emit("__restrict__");
        } else if (token.is("sizeof")) {
            size_query();
        } else if (near(1).is("(") && is_builtin_call()) {
            const auto function = library_function(token);
            if (!function) {
                refuse(token, "'" + token.text + "' isn't declared, or");
            }
            emit(*function);
        } else if (!token.is_one_of("kernel __kernel global __global private __private register")) {
            keep();
            out_->back().text = name_of(token, near(-1).is_one_of("struct union enum"));
        }
    }

    [[nodiscard]] bool is_builtin_call() const {
        const Token &token = here();
        return !token.is_one_of(keywords) && !token.is_one_of(type_words) && !is_qualifier(token) &&
               !vocabulary_->is_type(token) && !near(-1).is_one_of("struct union enum") &&
               !token.text.starts_with("__het_") && !vocabulary_->functions.contains(token.text);
    }

    void attribute() {
        const auto last = closing(in_, at_ + 1);
        if (!near(2).is("(")) {
            fail_at(here(), "an attribute needs two brackets");
        }
        for (const TokenSpan item : split_at_commas(in_.subspan(at_ + 3, last - at_ - 4))) {
            if (item.size() > 1 && item.front().is_one_of("aligned __aligned__")) {
                emit("__attribute__((" + spelling(item) + "))");
            } else if (!item.empty() &&
                       !item.front().is_one_of(
                           "reqd_work_group_size work_group_size_hint vec_type_hint "
                           "opencl_unroll_hint always_inline noinline unused const pure")) {
                refuse(here(), "attribute '" + spelling(item) + "'");
            }
        }
        at_ = last;
    }

    void member() {
        const Token &token = here();
        const auto selector =
            token.is_one_of("x y z w") || vocabulary_->members.contains(token.text)
                ? std::nullopt
                : lane_selector(token.text);
        if (selector) {
            const bool assigned = near(1).is_one_of("= += -= *= /= %= &= |= ^= <<= >>=");
            emit(fmt::format("{}<{}>()", assigned ? "__place" : "__pick", *selector));
        } else {
            emit(name_of(token, false));
        }
    }

    /// A variable in local memory is `__shared__`. A pointer to it is a plain one.
    void local() {
        std::ptrdiff_t before = -1;
        while (is_qualifier(near(before))) {
            --before;
        }
        if (near(before).is("*")) {
            refuse(here(), "a pointer that is itself in local memory");
        }
        if ((!brackets_.empty() && brackets_.back() == '(') ||
            (brackets_.empty() && declaration_->name_at)) {
            return;
        }
        const auto parts =
            split_at_commas(in_.subspan(at_, find_outside_brackets(in_, at_, ";") - at_));
        const auto pointers = std::ranges::count_if(parts, declares_pointer);
        if (pointers == std::ssize(parts)) {
            return;
        }
        if (pointers > 0) {
            refuse(here(), "one declaration of both local variables and pointers");
        }
        if (neighbours_include("typedef")) {
            refuse(here(), "a typedef of a local variable");
        }
        // Kernels commonly cast such arrays to pointers to vectors.
        emit("__shared__ __align__(16)");
    }

    /// C++ gives a comparison another size, and lets an array through a comma.
    void size_query() {
        const auto operand =
            near(1).is("(") ? in_.subspan(at_, closing(in_, at_ + 1) - at_) : in_.subspan(at_, 0);
        if (near(1).is("!") || std::ranges::any_of(operand, [](const Token &token) {
                return token.is_one_of("< > <= >= == != && || ! ,");
            })) {
            refuse(here(), "the size of a comparison or of a list");
        }
        keep();
    }

    void number() {
        const std::string &text = here().text;
        const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
        const bool real = text.find_first_of(hexadecimal ? "pP" : ".eE") != std::string::npos;
        const auto longs = std::ranges::count_if(text, [](char c) { return c == 'l' || c == 'L'; });
        if (longs > (real ? 0 : 1)) {
            refuse(here(), "'" + text + "', whose type is wider than 64 bits,");
        }
        keep();
    }

    void character() {
        const std::string &text = here().text;
        if (text.size() > 3 && text[1] != '\\') {
            refuse(here(), "a constant of several characters");
        }
        emit("(int)(signed char)" + text);
    }

    void pragma() {
        const std::string &text = here().text;
        if (text == "unroll" || text.starts_with("unroll ") || text.starts_with("unroll(")) {
            keep();
        } else if (!text.starts_with("OPENCL ") && !text.starts_with("clang loop ") &&
                   text != "nounroll") {
            refuse(here(), "#pragma " + text);
        }
    }

    void mark() {
        const Token &token = here();
        if (token.is("(") && literal()) {
            return;
        }
        if (token.is(":") && !conditionals_.empty() && conditionals_.back() == brackets_.size()) {
            conditionals_.pop_back();
            emit("))");
        }
        keep();
        if (token.opens()) {
            brackets_ += token.text;
        } else if (token.closes()) {
            brackets_.pop_back();
        } else if (token.is_one_of("<< >>")) {
            emit("__het::Shift() " + token.text);
        } else if (token.is_one_of("<<= >>=")) {
            emit("__het::Shift() =");
        } else if (token.is("?") && near(1).kind == Kind::number && near(2).is(":")) {
            // A number needs no promotion, and 0 may be a null pointer.
            ++at_;
            number();
            ++at_;
            keep();
        } else if (token.is("?")) {
            conditionals_.push_back(brackets_.size());
            emit("__het::promote((");
        }
    }

    /// Takes the `(type)` that starts a vector literal or a compound literal, if that is what's
    /// here.
    bool literal() {
        if (near(-1).is_word() && !near(-1).is_one_of("return case else do sizeof")) {
            return false;
        }
        const auto close = closing(in_, at_);
        if (close + 1 == in_.size() || !in_[close + 1].is_one_of("( {")) {
            return false;
        }
        Tokens type;
        std::ranges::remove_copy_if(in_.subspan(at_ + 1, close - at_ - 1), std::back_inserter(type),
                                    is_qualifier);
        const bool tagged = type.size() == 2 && type[0].is_one_of("struct union");
        if (in_[close + 1].is("{")) {
            // C++ would end an array's life with the expression.
            if (!tagged && (type.size() != 1 || vocabulary_->array_types.contains(type[0].text))) {
                refuse(here(), "a compound literal that is no struct or vector");
            }
            emit(name_of(type.back(), tagged));
        } else if (type.size() == 1 && vocabulary_->is_vector(type[0])) {
            if (is_cast(close + 1)) {
                return false;
            }
            emit("__het::literal<" + name_of(type[0], false) + ">");
        } else {
            check_cast(type);
            return false;
        }
        at_ = close;
        return true;
    }

    /// `(abs)(x)` would call CUDA's function, and an attribute would hide a vector literal.
    void check_cast(TokenSpan type) const {
        const auto is_vector = [&](const Token &word) { return vocabulary_->is_vector(word); };
        if (type.empty() || !(vocabulary_->is_type(type[0]) || type[0].is_one_of(type_words)) ||
            (std::ranges::any_of(type, is_vector) && !declares_pointer(type))) {
            refuse(here(), "this cast or call");
        }
    }

    /// Whether the brackets at `open` hold a type, as the second pair of `(float4)(float)i` does.
    [[nodiscard]] bool is_cast(std::size_t open) const {
        const Token &first = in_[open + 1];
        return (builtin_type(first.text) || first.is_one_of("signed unsigned const")) ||
               (vocabulary_->is_type(first) && in_[open + 2].is(")") && open + 3 < in_.size() &&
                !in_[open + 3].is_one_of(". ["));
    }

    const Vocabulary *vocabulary_;
    const Declaration *declaration_;
    TokenSpan in_;
    Tokens *out_;
    std::size_t at_ = 0;
    std::string brackets_;                  ///< those that are open
    std::vector<std::size_t> conditionals_; ///< for each `?` that awaits its `:`, the depth
};

std::optional<Passing> pass_pointer(const Parameter &parameter, const std::string &name) {
    if (parameter.param.kind != HET_ARG_LOCAL) {
        return std::nullopt;
    }
    return Passing{"uint " + name, "__het_local_argument(" + name + ")"};
}

} // namespace

Entry entry_for(const Kernel &kernel) {
    return read_entry(tokenize(kernel.opencl_source), kernel.name,
                      [](const std::string &name) { return Token{name}.is_one_of(extensions); });
}

CompilationUnit translate(const Entry &entry, const Extent &group) {
    const Unit unit = split_declarations(make_sliceable(entry, pass_pointer));
    const Vocabulary vocabulary(unit);
    CompilationUnit result{entry.name, {}, "__het_user::" + sliced_name(entry)};
    Tokens tokens;
    for (const Declaration &declaration : unit) {
        if (declaration.name() == sliced_name(entry)) {
            append(tokens, fmt::format("__global__ __launch_bounds__({})", volume(group)),
                   declaration.tokens.front().line);
        }
        Translator(vocabulary, declaration, tokens).run();
    }
    result.text = fmt::format(
        "#define __HET_GROUP {}, {}, {}\n{}\nnamespace __het_user {{\n#line 1 \"source\"\n{}}}\n",
        group[0], group[1], group[2], library_text(), print(tokens));
    result.text += alignments_of(result.entry);
    result.options = {"--std=c++20", "--device-as-default-execution-space"};
    if (entry.find([](const Token &token) {
            return token.kind == Kind::pragma && token.text == "OPENCL FP_CONTRACT OFF";
        }) != nullptr) {
        result.options.emplace_back("--fmad=false");
    }
    return result;
}

} // namespace het::core::cuda
