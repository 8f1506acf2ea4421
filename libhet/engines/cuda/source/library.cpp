// SPDX-License-Identifier: MIT
#include "engines/cuda/source/library.hpp"

#include "opencl_c/types.hpp"

namespace het::core::cuda {
namespace {

using opencl_c::Token;

constexpr std::string_view plain_functions =
    "get_global_id get_local_id get_local_size get_group_id barrier mem_fence read_mem_fence "
    "write_mem_fence abs abs_diff add_sat sub_sat hadd rhadd min max clamp clz popcount mul_hi "
    "mad_hi rotate upsample mul24 mad24 dot_4x8packed_ss_int select bitselect any all acos acosh "
    "acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi "
    "erf "
    "erfc exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ldexp lgamma "
    "log log2 log10 log1p logb mad maxmag minmag modf nextafter pow pown powr remainder rint round "
    "rsqrt sin sincos sinh sinpi sqrt tan tanh tgamma trunc degrees radians mix step smoothstep "
    "sign isnan isinf isfinite isnormal signbit isequal isnotequal isgreater isgreaterequal isless "
    "islessequal islessgreater isordered isunordered dot cross length distance normalize "
    "fast_length fast_distance fast_normalize";
constexpr std::string_view atomic_functions = "add sub xchg inc dec cmpxchg min max and or xor";
constexpr std::string_view fast_functions =
    "cos divide exp exp2 exp10 log log2 log10 powr recip rsqrt sin sqrt tan";

bool is_in_family(const Token &name, std::string_view prefix, std::string_view members) {
    return name.text.starts_with(prefix) &&
           Token{name.text.substr(prefix.size())}.is_one_of(members);
}

std::optional<std::string> cuda_type(std::string_view word) {
    if (!opencl_c::builtin_type(word)) {
        return std::nullopt;
    }
    return word == "char" ? "signed char" : std::string(word);
}

/// `rest` follows "convert_".
std::optional<std::string> conversion(std::string_view rest) {
    std::string rounding = "0";
    if (rest.size() > 4 &&
        Token{std::string(rest.substr(rest.size() - 4))}.is_one_of("_rte _rtz _rtp _rtn")) {
        rounding = fmt::format("'{}'", rest.back());
        rest.remove_suffix(4);
    }
    const bool saturate = rest.ends_with("_sat");
    rest.remove_suffix(saturate ? 4 : 0);
    if (const auto type = cuda_type(rest)) {
        return fmt::format("__het::convert<{}, {}, {}>", *type, saturate, rounding);
    }
    return std::nullopt;
}

} // namespace

std::string_view library_text() {
    return
#include "vector.cuh.inc"
// The others build on it, in this order.
#include "language.cuh.inc"

#include "convert.cuh.inc"

#include "integer.cuh.inc"

#include "math.cuh.inc"

#include "work_item.cuh.inc"
        ;
}

std::optional<std::string> library_function(const Token &name) {
    const std::string_view word = name.text;
    if (name.is_one_of(plain_functions) || is_in_family(name, "atomic_", atomic_functions) ||
        is_in_family(name, "atom_", atomic_functions) ||
        is_in_family(name, "native_", fast_functions) ||
        is_in_family(name, "half_", fast_functions)) {
        return "__het::" + name.text;
    }
    for (const std::string_view access : {"vload", "vstore"}) {
        if (is_in_family(name, access, "2 3 4 8 16")) {
            return fmt::format("__het::{}<{}>", access, word.substr(access.size()));
        }
    }
    if (const auto type = word.starts_with("as_") ? cuda_type(word.substr(3)) : std::nullopt) {
        return fmt::format("__het::as<{}>", *type);
    }
    return word.starts_with("convert_") ? conversion(word.substr(8)) : std::nullopt;
}

std::optional<std::string> lane_selector(std::string_view word) {
    if (word == "lo" || word == "hi") {
        return fmt::format("__het::Half<{}>", word == "hi" ? 1 : 0);
    }
    if (word == "even" || word == "odd") {
        return fmt::format("__het::Alternate<{}>", word == "odd" ? 1 : 0);
    }
    const bool numeric = word.size() > 1 && (word.front() == 's' || word.front() == 'S');
    const std::string_view names = numeric ? "0123456789abcdef0123456789ABCDEF" : "xyzw";
    std::string indices;
    for (const char name : word.substr(numeric ? 1 : 0)) {
        const auto index = names.find(name);
        if (index == std::string_view::npos) {
            return std::nullopt;
        }
        indices += fmt::format("{}{}", indices.empty() ? "" : ", ", index % 16);
    }
    return fmt::format("__het::Listed<{}>", indices);
}

} // namespace het::core::cuda
