// SPDX-License-Identifier: MIT
#pragma once

#include "ir/accesses.hpp"
#include "ir/specialize.hpp"

namespace het::compiler {

/// Gives each of the table's accesses the alignment, the check and the pitch that the variant asks
/// for. `objects` are the table's, with the work-item's own parameters.
void apply_access_modes(const WorkItem &item, const Variant &variant, const AccessTable &table,
                        llvm::ArrayRef<llvm::Value *> objects, llvm::Value *report);

} // namespace het::compiler
