// SPDX-License-Identifier: MIT
#include "opencl_c/entry.hpp"

#include "opencl_c/constant.hpp"

#include <algorithm>
#include <utility>

namespace het::core::opencl_c {
namespace {

/// Errs towards yes: it accepts a variable called `barrier`, and any inline assembly.
bool sees_groups(const Token &token) {
    const auto has = [&](std::string_view part) {
        return token.text.find(part) != std::string::npos;
    };
    return token.is_word() &&
           (token.is_one_of("local __local barrier get_local_id get_local_size get_group_id "
                            "get_num_groups get_local_linear_id get_enqueued_local_size "
                            "wait_group_events asm __asm __asm__") ||
            has("work_group_") || has("sub_group") || has("__builtin_amdgcn") || has("__nvvm_"));
}

Parameter read_parameter(TokenSpan tokens, const Typedefs &typedefs, const Token &kernel) {
    const auto [type, name_at] = typedefs.read(tokens);
    if (!name_at) {
        fail_at(tokens.empty() ? kernel : tokens.front(),
                "kernel '{}' has a parameter without a type and a name: '{}'", kernel.text,
                spelling(tokens));
    }
    const Token &name = tokens[*name_at];
    if (!type.object.empty()) {
        fail_at(name,
                "parameter '{}' has type {}, but images, samplers, pipes and queues aren't "
                "supported: pass a buffer",
                name.text, type.object);
    }
    Param param{.name = name.text};
    if (type.indirections == 0) {
        param.type = type.lanes == 1 ? type.scalar : HET_OPAQUE;
        param.size = type.size();
        if (type.lanes > 1 && type.scalar != HET_OPAQUE) {
            param.lane_type = type.scalar;
            param.lanes = type.lanes;
        }
    } else if (type.space == Space::unnamed) {
        fail_at(name, "pointer parameter '{}' must be __global, __constant or __local", name.text);
    } else {
        param.kind = type.space == Space::local ? HET_ARG_LOCAL : HET_ARG_BUFFER;
        param.type = type.scalar;
        param.use = type.is_const || type.space == Space::constant ? HET_READ : HET_UPDATE;
    }
    return {param, type, {tokens.begin(), tokens.end()}, *name_at};
}

/// The parts of the list whose bracket is at `open`.
std::vector<TokenSpan> list_at(TokenSpan tokens, std::size_t open) {
    return split_at_commas(tokens.subspan(open + 1, closing(tokens, open) - open - 1));
}

void read_required_group(TokenSpan head, Extent &group) {
    for (std::size_t i = 0; i + 1 < head.size(); ++i) {
        if (!head[i].is_one_of("reqd_work_group_size __reqd_work_group_size__") ||
            !head[i + 1].is("(")) {
            continue;
        }
        const auto sizes = list_at(head, i + 1);
        for (std::size_t dim = 0; dim < group.size(); ++dim) {
            const auto size = sizes.size() == 3 ? evaluate_constant(sizes[dim], head[i]) : 0;
            if (size <= 0) {
                fail_at(head[i], "reqd_work_group_size takes three positive numbers");
            }
            group.at(dim) = static_cast<std::uint64_t>(size);
        }
    }
}

void require_kernel(const Unit &unit, std::string_view name) {
    std::string others;
    bool found = false;
    for (const Declaration &declaration : unit) {
        if (!declaration.defines_kernel()) {
            continue;
        }
        if (declaration.name() == name && std::exchange(found, true)) {
            fail_at(declaration.tokens.front(), "kernel '{}' is defined twice", name);
        }
        others += others.empty() ? "" : ", ";
        others += declaration.name();
    }
    if (!found) {
        throw Error(ENOENT, "the source has no kernel '{}'; it has {}", name,
                    others.empty() ? "none at all" : others);
    }
}

} // namespace

const Token *Entry::find(const std::function<bool(const Token &)> &wanted) const {
    for (const Declaration &declaration : unit) {
        if (const auto found = std::ranges::find_if(declaration.tokens, std::cref(wanted));
            found != declaration.tokens.end()) {
            return &*found;
        }
    }
    return nullptr;
}

Entry read_entry(TokenSpan source, std::string_view name, const HasExtension &has_extension) {
    Entry entry{std::string(name), split_declarations(preprocess(source, has_extension))};
    require_kernel(entry.unit, name);
    keep_reachable(entry.unit, name);

    Typedefs typedefs;
    for (const Declaration &declaration : entry.unit) {
        const TokenSpan tokens = declaration.tokens;
        if (declaration.name() == name) {
            read_required_group(tokens.first(declaration.body_at.value_or(tokens.size())),
                                entry.required_group);
            if (declaration.defines_kernel()) {
                break;
            }
        }
        typedefs.learn(tokens);
        ++entry.position;
    }
    const Declaration &kernel = entry.unit[entry.position];
    entry.name_at = kernel.name_at.value_or(0);
    entry.body_at = kernel.body_at.value_or(0);
    const Token &name_token = kernel.tokens[entry.name_at];
    const auto list = list_at(kernel.tokens, entry.name_at + 1);
    if (list.size() > HET_MAX_ARGS) {
        fail_at(name_token, "kernel '{}' has {} parameters; the limit is {}", name, list.size(),
                HET_MAX_ARGS);
    }
    if (list.size() != 1 || spelling(list.front()) != "void") {
        for (const TokenSpan parameter : list) {
            entry.parameters.push_back(read_parameter(parameter, typedefs, name_token));
        }
    }
    entry.uses_groups = entry.find(sees_groups) != nullptr;
    return entry;
}

} // namespace het::core::opencl_c
