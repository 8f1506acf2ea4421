// SPDX-License-Identifier: MIT
#include "opencl_c/preprocessor.hpp"

#include "opencl_c/constant.hpp"
#include "opencl_c/macros.hpp"

#include <algorithm>

namespace het::core::opencl_c {
namespace {

using Kind = Token::Kind;

constexpr std::string_view integer_macros = R"(
#define __OPENCL_VERSION__ 120
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define CL_VERSION_2_0 200
#define CL_VERSION_3_0 300
#define __ENDIAN_LITTLE__ 1
#define CHAR_BIT 8
#define CHAR_MAX 127
#define CHAR_MIN (-128)
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 0xffffffffU
#define LONG_MAX 0x7fffffffffffffffL
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define ULONG_MAX 0xffffffffffffffffUL
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_MAX_EXP 128
#define FLT_MIN_EXP (-125)
#define FLT_MAX_10_EXP 38
#define FLT_MIN_10_EXP (-37)
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_MAX_EXP 1024
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_10_EXP 308
#define DBL_MIN_10_EXP (-307)
)";

/// Macros that the compiler will expand. Here they only count as defined.
constexpr std::string_view compiler_macros =
    "NULL MAXFLOAT HUGE_VALF HUGE_VAL INFINITY NAN FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN "
    "DBL_EPSILON CLK_LOCAL_MEM_FENCE CLK_GLOBAL_MEM_FENCE M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI "
    "M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 M_E_F M_LOG2E_F M_LOG10E_F M_LN2_F "
    "M_LN10_F M_PI_F M_PI_2_F M_PI_4_F M_1_PI_F M_2_PI_F M_2_SQRTPI_F M_SQRT2_F M_SQRT1_2_F";

class Preprocessor {
public:
    explicit Preprocessor(const HasExtension &has_extension) : has_extension_(&has_extension) {}

    void read(TokenSpan source) {
        const auto is_directive = [](const Token &token) {
            return token.starts_line && token.is("#");
        };
        for (auto at = source.begin(); at != source.end();) {
            const bool directive = is_directive(*at);
            const auto end =
                directive ? std::find_if(at + 1, source.end(), std::mem_fn(&Token::starts_line))
                          : std::find_if(at, source.end(), is_directive);
            if (directive && end - at > 1) {
                obey(at[1], {at + 2, end});
            } else if (!directive && active()) {
                emit(macros_.expand({at, end}));
            }
            at = end;
        }
        if (!open_.empty()) {
            fail_at(*open_.back().start, "#{} has no #endif", open_.back().start->text);
        }
    }

    Tokens finish() { return std::move(output_); }

private:
    struct Conditional {
        const Token *start = nullptr;
        bool active = false;
        bool settled = false; ///< no later branch may be taken
        bool in_else = false;
    };

    [[nodiscard]] bool active() const { return open_.empty() || open_.back().active; }

    void obey(const Token &name, TokenSpan rest) {
        if (name.is_one_of("if ifdef ifndef")) {
            if (open_.size() == max_nesting) {
                fail_at(name, "conditionals are nested more than {} deep", max_nesting);
            }
            const bool taken = active() && holds(name, rest);
            open_.push_back({&name, taken, taken || !active()});
        } else if (name.is_one_of("elif else endif")) {
            next_branch(name, rest);
        } else if (!active() || name.is_one_of("line warning") || name.kind == Kind::number) {
            return;
        } else if (name.is("define")) {
            operand(name, rest);
            macros_.define(rest);
        } else if (name.is("undef")) {
            macros_.undefine(operand(name, rest).text);
        } else if (name.is("pragma")) {
            emit_pragma(rest, name.line);
        } else if (name.is("error")) {
            fail_at(name, "#error {}", spelling(rest));
        } else if (name.is("include")) {
            fail_at(name, "#include isn't supported: a kernel's source is one text");
        } else {
            fail_at(name, "#{} is no directive", name.text);
        }
    }

    void next_branch(const Token &name, TokenSpan rest) {
        if (open_.empty() || (open_.back().in_else && !name.is("endif"))) {
            fail_at(name, "#{} has no #if", name.text);
        }
        if (name.is("endif")) {
            open_.pop_back();
            return;
        }
        Conditional &conditional = open_.back();
        conditional.in_else = name.is("else");
        conditional.active = !conditional.settled && (conditional.in_else || holds(name, rest));
        conditional.settled = conditional.settled || conditional.active;
    }

    static const Token &operand(const Token &name, TokenSpan rest) {
        if (rest.empty() || !rest.front().is_word()) {
            fail_at(name, "a macro's name must follow '{}'", name.text);
        }
        return rest.front();
    }

    [[nodiscard]] bool is_extension(const Token &word) const {
        return word.text.starts_with("cl_") && (*has_extension_)(word.text);
    }

    [[nodiscard]] bool defined(const Token &word) const {
        return macros_.defines(word.text) || word.is_one_of(compiler_macros) || is_extension(word);
    }

    bool holds(const Token &name, TokenSpan rest) {
        if (name.is_one_of("ifdef ifndef")) {
            return defined(operand(name, rest)) == name.is("ifdef");
        }
        const Tokens text = macros_.expand(rest, true);
        Tokens numbers;
        for (std::size_t i = 0; i < text.size(); ++i) {
            Token token = text[i];
            if (token.is("defined")) {
                const bool bracketed =
                    i + 3 < text.size() && text[i + 1].is("(") && text[i + 3].is(")");
                const Token &word =
                    operand(token, TokenSpan(text).subspan(i + (bracketed ? 2 : 1)));
                token.text = defined(word) ? "1" : "0";
                i += bracketed ? 3 : 1;
            } else if (token.is("__LINE__")) {
                token.text = std::to_string(token.line);
            } else if (token.is_word()) {
                token.text = token.is("true") || is_extension(token) ? "1" : "0";
            }
            numbers.push_back(std::move(token));
        }
        return evaluate_constant(numbers, name) != 0;
    }

    void emit_pragma(TokenSpan text, unsigned line) {
        const bool standard = !text.empty() && text.front().is_one_of("OPENCL STDC");
        output_.push_back({.text = standard ? spelling(text) : spelling(macros_.expand(text)),
                           .line = line,
                           .kind = Kind::pragma});
    }

    void emit(Tokens text) {
        for (std::size_t i = 0; i < text.size(); ++i) {
            if (text[i].is("_Pragma") && i + 3 < text.size() && text[i + 2].kind == Kind::string) {
                const std::string &quoted = text[i + 2].text;
                emit_pragma(tokenize(quoted.substr(1, quoted.size() - 2)), text[i].line);
                i += 3;
            } else if (text[i].is_one_of("# ##")) {
                fail_at(text[i], "stray '{}'", text[i].text);
            } else {
                output_.push_back(std::move(text[i]));
            }
        }
    }

    const HasExtension *has_extension_;
    Macros macros_;
    std::vector<Conditional> open_;
    Tokens output_;
};

} // namespace

Tokens preprocess(TokenSpan source, const HasExtension &has_extension) {
    static const Tokens predefined = tokenize(integer_macros);
    Preprocessor preprocessor(has_extension);
    preprocessor.read(predefined);
    preprocessor.read(source);
    return preprocessor.finish();
}

} // namespace het::core::opencl_c
