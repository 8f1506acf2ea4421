// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace het::core::cuda {

/// All that NVRTC is given, but for the architecture.
struct CompilationUnit {
    std::string kernel; ///< the user's name for it
    std::string text;
    std::string entry; ///< an expression that names the `__global__` function
    std::vector<std::string> options;
};

struct Cubin {
    std::string symbol; ///< of the entry
    std::string image;
    std::string ptx; ///< what the image was assembled from
};

} // namespace het::core::cuda
