// SPDX-License-Identifier: MIT
// How compiled code is called, on the CPU and on CUDA.
#pragma once

#include "base/shape.hpp"
#include "base/variant.hpp"

#include <bit>

namespace het::core::source {

/// Code takes hidden arguments of 64 bits before the kernel's own. These are the first ones.
enum Word : std::uint8_t {
    range_word = 0,
    begin_word = 3,
    end_word = 6,
    report_word = 9, ///< the address of a Report
    fixed_words = 10,
};

/// Then come the windows. Each is the bytes that checked code may touch through one parameter.
struct Window {
    std::uint64_t first = 0; ///< counted from the parameter's pointer
    std::uint64_t bytes = 0;
    std::uint64_t width = 0; ///< of each row, from `first`
    std::uint64_t pitch = 1;
    std::uint64_t stored_pitch = 0; ///< for repitched code
};
inline constexpr unsigned window_words = sizeof(Window) / sizeof(std::uint64_t);

constexpr unsigned word_count(const Variant &variant) {
    return fixed_words + (window_words * std::popcount(variant.windowed));
}

/// What code tells the host. A kernel that prints has `print_words` more words after it.
struct Report {
    /// 0, or an access that was stopped: its offset from bit 16 up, and its number from 1 below.
    std::uint64_t violation;
    std::uint64_t printed; ///< the number of words, counting those that didn't fit
};
inline constexpr unsigned violation_shift = 16;
inline constexpr std::size_t max_accesses = (1U << violation_shift) - 1;
/// For each call of printf, the number of its format from 1, and then a word for each value.
inline constexpr std::uint64_t print_words = 1U << 17U;

/// Each `local` argument starts at a multiple of this, the size of the largest vector.
inline constexpr std::size_t local_alignment = 128;

/// Runs the work-items from `begin_word` up to `end_word`. Each of `args` is a pointer argument
/// itself, or points to a scalar. `scratch` has CpuCode::scratch_bytes, aligned as local memory is.
using CpuEntry = void (*)(const std::uint64_t *words, void *const *args, void *scratch);

/// The kernel's name in PTX and in the source for an OpenCL device.
inline constexpr const char *device_entry = "__het_kernel";

} // namespace het::core::source
