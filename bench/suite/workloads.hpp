// SPDX-License-Identifier: MIT
// The kernels of the placement suite, and the shape of their jobs.
#pragma once

#include <het/het.hpp>

namespace bench::suite {

/// A buffer argument, and which of its elements a work-item touches.
struct Array {
    het_type type;
    std::uint64_t rows, cols;
    het_footprint footprint{};

    [[nodiscard]] std::size_t bytes() const { return rows * cols * het_type_size(type); }
};

/// One job. The range's last dimension runs along the output's rows, or along its only row.
struct Layout {
    het::Range range;
    std::vector<Array> inputs;
    Array output;
    bool sums = false; ///< all work-items add to all of the output

    /// The length of that dimension, along which parts are cut by hand.
    [[nodiscard]] std::uint64_t length() const { return range.sizes.at(range.dims - 1); }
};

struct Workload {
    std::string name;
    /// Takes the inputs and then the output. A built-in ignores the name.
    het::AnyKernel (*kernel)(const std::string &name);
    Layout (*layout)(std::uint64_t size);
    std::vector<std::uint64_t> sizes; ///< ascending multiples of 16
    bool builtin = false;
};

std::vector<Workload> workloads();

/// Does nothing with one buffer of any type, which het must first bring to the device.
het::AnyKernel reader();

/// False if the functors were compiled without nvcc.
bool has_cuda_variants();

} // namespace bench::suite
