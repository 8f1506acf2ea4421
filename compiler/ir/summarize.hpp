// SPDX-License-Identifier: MIT
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// The access summary of a normalised kernel.
Summary summarize(llvm::Function &kernel);

} // namespace het::compiler
