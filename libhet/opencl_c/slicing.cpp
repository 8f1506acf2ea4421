// SPDX-License-Identifier: MIT
#include "opencl_c/slicing.hpp"

#include <map>
#include <set>

namespace het::core::opencl_c {
namespace {

using Names = std::set<std::string, std::less<>>;

constexpr std::array<std::string_view, std::tuple_size_v<SliceArguments>> fields{
    "range_x", "range_y", "range_z", "begin_x", "begin_y",
    "begin_z", "end_x",   "end_y",   "end_z",   "dims"};

/// The work-item functions whose answer would otherwise depend on the slice, and get_local_size(),
/// which on PoCL isn't 1 past the third dimension.
constexpr std::array<std::string_view, 8> redefined{
    "get_work_dim",   "get_global_size",   "get_global_id",        "get_group_id",
    "get_num_groups", "get_global_offset", "get_global_linear_id", "get_local_size"};

/// The slice has no arrays, so that compilers keep it in registers.
constexpr std::string_view redefinitions = R"(
static inline size_t __het_pick(uint d, ulong x, ulong y, ulong z, ulong beyond) {
    return d == 0 ? x : d == 1 ? y : d == 2 ? z : beyond;
}
static inline uint __het_get_work_dim(__het_slice_t s) { return s.dims; }
static inline size_t __het_get_global_offset(__het_slice_t s, uint d) { return 0; }
static inline size_t __het_get_global_size(__het_slice_t s, uint d) {
    return __het_pick(d, s.range_x, s.range_y, s.range_z, 1);
}
static inline size_t __het_get_global_id(__het_slice_t s, uint d) {
    return __het_pick(d, s.begin_x + get_global_id(0), s.begin_y + get_global_id(1),
                      s.begin_z + get_global_id(2), 0);
}
static inline size_t __het_get_global_linear_id(__het_slice_t s) {
    return (__het_get_global_id(s, 2) * s.range_y + __het_get_global_id(s, 1)) * s.range_x +
           __het_get_global_id(s, 0);
}
static inline size_t __het_get_local_size(__het_slice_t s, uint d) {
    return __het_pick(d, get_local_size(0), get_local_size(1), get_local_size(2), 1);
}
static inline size_t __het_get_num_groups(__het_slice_t s, uint d) {
    return __het_pick(d, s.range_x / get_local_size(0), s.range_y / get_local_size(1),
                      s.range_z / get_local_size(2), 1);
}
static inline size_t __het_get_group_id(__het_slice_t s, uint d) {
    return __het_pick(d, s.begin_x / get_local_size(0) + get_group_id(0),
                      s.begin_y / get_local_size(1) + get_group_id(1),
                      s.begin_z / get_local_size(2) + get_group_id(2), 0);
}
)";

constexpr std::string_view skip_empty_slice = "if (__het_end_x == 0) return;";
/// The first test is the same for a whole group, so that a CPU's compiler can leave the masks out
/// of its loop over the work-items of a full one.
constexpr std::string_view skip_past_the_end =
    "if (__het_begin_x + (get_group_id(0) + 1) * get_local_size(0) > __het_end_x)"
    "    if (__het_get_global_id(__het_slice, 0) >= __het_end_x) return;"
    "if (__het_get_global_id(__het_slice, 1) >= __het_end_y ||"
    "    __het_get_global_id(__het_slice, 2) >= __het_end_z) return;";

std::string each_field(std::string_view before, std::string_view between) {
    std::string text;
    for (const auto field : fields) {
        text += fmt::format("{}{}{}", text.empty() ? "" : between, before, field);
    }
    return text;
}

/// The parameter as a variable: `x[]` becomes `(*x)`.
void append_as_variable(Tokens &out, const Parameter &parameter) {
    const TokenSpan tokens = parameter.declaration;
    const auto after = parameter.name_at + 1;
    if (after == tokens.size() || !tokens[after].is("[")) {
        append(out, tokens);
        return;
    }
    append(out, tokens.first(parameter.name_at));
    append(out, fmt::format("(*{})", parameter.param.name), tokens[after].line);
    append(out, tokens.subspan(closing(tokens, after) + 1));
}

class Rewriter {
public:
    explicit Rewriter(const Entry &entry)
        : entry_(&entry), builtins_(redefined.begin(), redefined.end()) {
        std::multimap<std::string_view, std::string_view> callers;
        for (const Declaration &declaration : entry.unit) {
            if (declaration.body_at && declaration.name() != entry.name) {
                builtins_.erase(std::string(declaration.name()));
                for (const Token &token : declaration.tokens) {
                    if (token.is_word()) {
                        callers.emplace(token.text, declaration.name());
                    }
                }
            }
        }
        std::vector<std::string_view> todo(builtins_.begin(), builtins_.end());
        while (!todo.empty()) {
            const auto name = todo.back();
            todo.pop_back();
            if (takes_slice_.emplace(name).second) {
                for (auto [at, end] = callers.equal_range(name); at != end; ++at) {
                    todo.push_back(at->second);
                }
            }
        }
    }

    Tokens run(const PassPointer &pass_pointer) {
        append(out_, "typedef struct { ulong " + each_field("", ",") + "; } __het_slice_t;", 1);
        append(out_, redefinitions, 1);
        for (const Declaration &declaration : entry_->unit) {
            const TokenSpan tokens = declaration.tokens;
            if (&declaration == &entry_->unit[entry_->position]) {
                add_kernel(tokens, pass_pointer);
            } else if (declaration.name_at && takes_slice_.contains(declaration.name())) {
                add_function(tokens, *declaration.name_at);
            } else if (declaration.name() != entry_->name) {
                append(out_, tokens);
            }
        }
        return std::move(out_);
    }

private:
    void add_function(TokenSpan tokens, std::size_t name_at) {
        append(out_, tokens.first(name_at + 2));
        auto rest = tokens.subspan(name_at + 2);
        if (rest[0].is("void") && rest[1].is(")")) {
            rest = rest.subspan(1);
        }
        add_slice("const __het_slice_t __het_slice", rest.front());
        add_code(rest);
    }

    void add_kernel(TokenSpan tokens, const PassPointer &pass_pointer) {
        const unsigned line = tokens[entry_->name_at].line;
        const unsigned body_line = tokens[entry_->body_at].line;
        append(out_, tokens.first(entry_->name_at));
        append(out_, sliced_name(*entry_) + "(" + each_field("ulong __het_", ","), line);
        Tokens pointers;
        for (const Parameter &parameter : entry_->parameters) {
            const unsigned its_line = parameter.declaration.back().line;
            const auto passing = parameter.param.kind == HET_ARG_SCALAR
                                     ? std::nullopt
                                     : pass_pointer(parameter, "__het_arg_" + parameter.param.name);
            append(out_, "," + (passing ? passing->parameters : ""), its_line);
            if (passing) {
                append_as_variable(pointers, parameter);
                append(pointers, "=" + passing->value + ";", its_line);
            } else {
                append(out_, parameter.declaration);
            }
        }
        const auto list_end = closing(tokens, entry_->name_at + 1);
        append(out_, tokens.subspan(list_end, entry_->body_at + 1 - list_end));
        append(out_, "const __het_slice_t __het_slice = {" + each_field("__het_", ",") + "};",
               body_line);
        append(out_, entry_->uses_groups ? skip_empty_slice : skip_past_the_end, body_line);
        append(out_, pointers);
        add_code(tokens.subspan(entry_->body_at + 1));
    }

    void add_slice(const std::string &code, const Token &next) {
        append(out_, next.is(")") ? code : code + ",", out_.back().line);
    }

    /// A name in brackets, as in `(get_global_id)(0)`, gets no slice and so fails to compile.
    void add_code(TokenSpan tokens) {
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            out_.push_back(tokens[i]);
            if (!tokens[i].is_word() || !takes_slice_.contains(tokens[i].text)) {
                continue;
            }
            if (builtins_.contains(tokens[i].text)) {
                out_.back().text.insert(0, "__het_");
            }
            if (i + 2 < tokens.size() && tokens[i + 1].is("(")) {
                out_.push_back(tokens[++i]);
                add_slice("__het_slice", tokens[i + 1]);
            }
        }
    }

    const Entry *entry_;
    Names builtins_;    ///< those of `redefined` that the source doesn't define itself
    Names takes_slice_; ///< these, and the functions that call them even through others
    Tokens out_;
};

void cut_to_grids(const Slice &slice, unsigned dim,
                  const std::function<void(const Slice &)> &launch) {
    if (dim == slice.range.size()) {
        launch(slice);
        return;
    }
    const std::uint64_t limit = dim == 0 ? 0x7fffffff / slice.group[0] : 65535;
    for (std::uint64_t first = 0; first < slice.groups(dim); first += limit) {
        cut_to_grids(slice.cut(dim, first, first + limit), dim + 1, launch);
    }
}

} // namespace

SliceArguments slice_arguments(const Slice &slice) {
    SliceArguments arguments{};
    auto *next = arguments.begin();
    for (const Extent &extent : {slice.range, slice.begin, slice.end}) {
        next = std::ranges::copy(extent, next).out;
    }
    *next = slice.dims;
    return arguments;
}

std::string sliced_name(const Entry &entry) {
    // Some compilers name files after kernels, so keep it short and plain.
    const auto plain = std::ranges::find_if(entry.name, [](unsigned char c) { return c >= 0x80; });
    return "__het_kernel_" + std::string(entry.name.begin(), plain).substr(0, 40);
}

Tokens make_sliceable(const Entry &entry, const PassPointer &pass_pointer) {
    return Rewriter(entry).run(pass_pointer);
}

void for_each_grid(const Slice &slice, const std::function<void(const Slice &)> &launch) {
    cut_to_grids(slice, 0, launch);
}

} // namespace het::core::opencl_c
