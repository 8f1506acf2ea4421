// SPDX-License-Identifier: MIT
// Random OpenCL C kernels, each with an interpreter that says what it does.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace het::test {

/// One work-item's run. The kernel is
///
///     kernel void k(int n, int m, int w, global const int *x, global const int *table, global int
///     *y)
struct Machine {
    enum Array : std::uint8_t { x, table, y };
    struct Access {
        Array array;
        std::int64_t index;
        bool writes;
    };
    /// What ends a statement other than its own end.
    enum class Jump : std::uint8_t { none, next_iteration, out_of_loop, out_of_kernel };

    std::array<int, 3> scalars{};
    std::array<int, 2> id{}, group_size{1, 1};
    /// Null for an element outside the view, which ends the work-item.
    std::function<int *(const Access &)> reach;

    std::array<int, 16> variables{};
    std::array<int, 8> own{}; ///< its private array
    Jump jump = Jump::none;
    bool overflowed = false; ///< a signed operation has, so C doesn't say what follows
};

struct RandomKernel {
    explicit RandomKernel(unsigned seed);

    unsigned dims;
    std::string source; ///< with -DKEPT=volatile, no access is compiled away
    std::function<void(Machine &)> run;
};

} // namespace het::test
