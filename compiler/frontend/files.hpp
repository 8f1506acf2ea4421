// SPDX-License-Identifier: MIT
#pragma once

#include "common.hpp"

#include <llvm/Support/VirtualFileSystem.h>

namespace het::compiler {

/// The files that Clang sees: the source, the base header and, if the source may include them, the
/// host's ordinary files. Each path of the host that it looks at is added to `dependencies`.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_for(const Source &source,
                                                          std::vector<Dependency> &dependencies);

} // namespace het::compiler
