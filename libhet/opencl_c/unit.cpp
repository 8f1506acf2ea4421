// SPDX-License-Identifier: MIT
#include "opencl_c/unit.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace het::core::opencl_c {
namespace {

/// Whether the bracket at `open` starts a function's parameters, unlike that of `int (*p)[4]`.
bool opens_parameters(TokenSpan tokens, std::size_t open) {
    return open > 1 && tokens[open].is("(") && tokens[open - 1].is_word() &&
           !tokens[open + 1].is("*") && !is_attribute(tokens, open - 1) &&
           !tokens[open - 1].is_one_of("typeof __typeof __typeof__");
}

Declaration read_declaration(TokenSpan tokens) {
    Declaration declaration;
    bool may_be_function = true;
    std::size_t i = 0;
    for (; i < tokens.size() && !tokens[i].is(";") && tokens[0].kind != Token::Kind::pragma; ++i) {
        if (tokens[i].closes()) {
            fail_at(tokens[i], "'{}' closes nothing", tokens[i].text);
        }
        may_be_function = may_be_function && !tokens[i].is_one_of("= typedef");
        if (!tokens[i].opens()) {
            continue;
        }
        const auto open = std::exchange(i, closing(tokens, i));
        if (may_be_function && !declaration.name_at && opens_parameters(tokens, open)) {
            declaration.name_at = open - 1;
        } else if (declaration.name_at && tokens[open].is("{")) {
            declaration.body_at = open;
            break;
        }
    }
    append(declaration.tokens, tokens.first(std::min(i + 1, tokens.size())));
    return declaration;
}

class CallGraph {
public:
    CallGraph(const Unit &unit, std::string_view root) {
        for (const Declaration &declaration : unit) {
            if (declaration.name_at) {
                Function &function = functions_[std::string(declaration.name())];
                if (declaration.body_at) {
                    function.bodies.push_back(
                        TokenSpan(declaration.tokens).subspan(*declaration.body_at));
                }
            }
        }
        visit(functions_.at(std::string(root)), root, 0);
    }

    [[nodiscard]] bool reaches(std::string_view name) const {
        return functions_.find(name)->second.reached;
    }

private:
    struct Function {
        std::vector<TokenSpan> bodies; ///< several if it is overloaded
        bool reached = false;
        bool active = false;
    };

    /// The root's name, in a call, is that of a built-in function such as `dot`.
    void visit(Function &function, std::string_view root, std::size_t depth) {
        function.reached = function.active = true;
        for (const TokenSpan body : function.bodies) {
            for (std::size_t i = 0; i + 1 < body.size(); ++i) {
                const auto found = functions_.find(body[i].text);
                if (found == functions_.end() || body[i].is(root) || !body[i + 1].is("(")) {
                    continue;
                }
                Function &callee = found->second;
                if (callee.active && callee.bodies.size() == 1) {
                    fail_at(body[i], "'{}' is recursive, which OpenCL C forbids", body[i].text);
                }
                if (depth == max_nesting) {
                    fail_at(body[i], "calls are nested more than {} deep", max_nesting);
                }
                if (!callee.reached) {
                    visit(callee, root, depth + 1);
                }
            }
        }
        function.active = false;
    }

    std::map<std::string, Function, std::less<>> functions_;
};

} // namespace

bool is_attribute(TokenSpan tokens, std::size_t at) {
    return tokens[at].is_one_of("__attribute__ __attribute") && at + 1 < tokens.size() &&
           tokens[at + 1].is("(");
}

bool Declaration::defines_kernel() const {
    return body_at && std::ranges::any_of(TokenSpan(tokens).first(*body_at), [](const Token &t) {
               return t.is_one_of("kernel __kernel");
           });
}

Unit split_declarations(TokenSpan tokens) {
    Unit unit;
    while (!tokens.empty()) {
        unit.push_back(read_declaration(tokens));
        tokens = tokens.subspan(unit.back().tokens.size());
    }
    return unit;
}

void keep_reachable(Unit &unit, std::string_view root) {
    const CallGraph graph(unit, root);
    std::erase_if(unit, [&](const Declaration &declaration) {
        return declaration.name_at && !graph.reaches(declaration.name());
    });
}

} // namespace het::core::opencl_c
