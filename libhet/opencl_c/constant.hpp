// SPDX-License-Identifier: MIT
#pragma once

#include "opencl_c/tokens.hpp"

namespace het::core::opencl_c {

/// The value of an expression of integer literals, by the rules of `#if`. Errors name the line of
/// `where`.
std::int64_t evaluate_constant(TokenSpan expression, const Token &where);

} // namespace het::core::opencl_c
