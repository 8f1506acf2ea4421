// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"
#include "source/compiler.hpp"

namespace het::core::source {

/// The Report of a kernel that prints.
struct PrintReport : Report {
    std::array<std::uint64_t, print_words> words;
};

inline bool prints(const Kernel &kernel) { return !kernel.opencl->analysis().formats.empty(); }
/// Whether its code checks any access.
bool checks(const Kernel &kernel);
/// Whether its code may write to a Report.
inline bool reports(const Kernel &kernel) { return prints(kernel) || checks(kernel); }

/// After a launch: writes what the kernel has printed to standard output, and throws EFAULT if an
/// access was stopped. For robust code it only warns.
void read_report(const Launch &launch, const Report &report);

} // namespace het::core::source
