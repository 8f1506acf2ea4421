// SPDX-License-Identifier: MIT
// Small kernels that each repeat one thing that processors differ in. All are branches of one
// kernel, so that a device compiles once. Its arguments:
//
//   f32 zeros[], u32 words[], u32 probe, u32 steps, u32 last_line, u32 seed
#pragma once

#include "hal/kernel.hpp"

#include <filesystem>
#include <memory>

namespace het::core::probes {

/// What a work-item does in one step.
enum Probe : std::uint8_t {
    chase,    ///< the first only: loads from a line of `zeros` that depends on the last load
    converge, ///< takes the same one of two equal branches as all others
    diverge,  ///< takes either at random
    meet,     ///< waits at a barrier
    update,   ///< adds to one of a few words
    float64,  ///< not in the native kernel
};

inline constexpr std::uint32_t words = 32;

/// From one line to the next. `last_line` is a power of two, less one.
inline constexpr std::uint32_t line_elements = 32;
inline constexpr std::uint32_t group_items = 128; ///< of the source
inline constexpr double float64_flops_per_step = 16;

std::shared_ptr<const Kernel> source_kernel(const std::filesystem::path &plugin_dir,
                                            bool has_float64);

/// For `meet`, one work-item starts `cores` threads that meet. For `update`, `words` must be
/// reduced.
std::shared_ptr<const Kernel> native_kernel(unsigned cores);

} // namespace het::core::probes
