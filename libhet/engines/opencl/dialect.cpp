// SPDX-License-Identifier: MIT
#include "engines/opencl/dialect.hpp"

#include "opencl_c/slicing.hpp"

#include <set>

namespace het::core::opencl {
namespace {

using namespace opencl_c;

/// Whether the qualifiers around the word at `at` put it in a buffer.
bool is_in_buffer(TokenSpan tokens, std::size_t at) {
    auto first = at;
    while (first > 0 && is_qualifier(tokens[first - 1])) {
        --first;
    }
    for (auto i = first; i < tokens.size() && (i == at || is_qualifier(tokens[i])); ++i) {
        if (tokens[i].is_one_of("global __global constant __constant")) {
            return true;
        }
    }
    return false;
}

/// The host's memory is aligned only for its elements, but a CPU's compiler would use instructions
/// that fault unless a vector is aligned to its size.
Tokens with_unaligned_vectors(const Entry &entry, Tokens tokens) {
    Typedefs typedefs;
    for (const Declaration &declaration : entry.unit) {
        typedefs.learn(declaration.tokens);
    }
    Tokens result;
    std::set<std::string> declared;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        const auto type = tokens[i].is_word() ? typedefs.find(tokens[i].text) : std::nullopt;
        if (!type || type->lanes == 1 || type->size() == 0 || type->indirections > 0 ||
            !is_in_buffer(tokens, i)) {
            continue;
        }
        const auto vector = fmt::format("{}{}", scalar_name(type->scalar), type->lanes);
        tokens[i].text = "__het_unaligned_" + vector;
        if (declared.insert(vector).second) {
            append(result,
                   fmt::format("typedef {} {} __attribute__((aligned({})));", vector,
                               tokens[i].text, size_of(type->scalar)),
                   1);
        }
    }
    append(result, tokens);
    return result;
}

void append_sizes_kernel(Tokens &tokens, const Entry &entry) {
    const unsigned line = tokens.back().line;
    append(tokens, fmt::format("kernel void {}(global ulong *__het_out) {{", sizes_kernel), line);
    for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
        const Parameter &parameter = entry.parameters[i];
        if (parameter.param.kind == HET_ARG_SCALAR) {
            append(tokens, parameter.declaration);
            append(tokens, fmt::format("; __het_out[{}] = sizeof({});", i, parameter.param.name),
                   line);
        } else if (parameter.param.kind == HET_ARG_BUFFER && parameter.type.is_record) {
            append(tokens, parameter.declaration);
            append(tokens,
                   fmt::format("; __het_out[{}] = __alignof__(*{});", i, parameter.param.name),
                   line);
        }
    }
    append(tokens, "}", line);
}

} // namespace

Entry entry_for(const Kernel &kernel, const Traits &traits) {
    return read_entry(tokenize(kernel.opencl_source), kernel.name,
                      [&](const std::string &name) { return traits.has_extension(name); });
}

std::string text_for(const Entry &entry, const Traits &traits, bool with_sizes) {
    Tokens tokens = make_sliceable(
        entry, [&](const Parameter &parameter, const std::string &name) -> std::optional<Passing> {
            if (parameter.param.kind == HET_ARG_LOCAL) {
                return std::nullopt;
            }
            const char *space = parameter.type.space == Space::constant ? "constant" : "global";
            if (traits.in_place) {
                return Passing{"ulong " + name, fmt::format("({} void *){}", space, name)};
            }
            // Signed, since a view may start before the part of it that the device holds.
            return Passing{fmt::format("{0} char *{1}_base, long {1}_offset", space, name),
                           fmt::format("({0} void *)({1}_base + {1}_offset)", space, name)};
        });
    if (traits.is_cpu) {
        tokens = with_unaligned_vectors(entry, std::move(tokens));
    }
    if (with_sizes) {
        append_sizes_kernel(tokens, entry);
    }
    return print(tokens);
}

} // namespace het::core::opencl
