// SPDX-License-Identifier: MIT
#pragma once

#include "npy/array.hpp"

#include <filesystem>

namespace het::npy {

/// The .npy files that a run will write. Until commit() has written them all, none is touched.
class Outputs {
public:
    /// Throws an Error unless `path` can be written and is no earlier output's file. `array` must
    /// live until commit().
    void add(const std::string &path, const Array &array);

    /// Writes each array beside its file, and then renames them all into place. A file keeps its
    /// mode, and a symbolic link keeps pointing to the result.
    void commit() const;

private:
    struct Output {
        std::string path;
        std::filesystem::path target; ///< where the links lead
        const Array *array;
    };

    std::vector<Output> outputs_;
};

} // namespace het::npy
