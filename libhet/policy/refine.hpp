// SPDX-License-Identifier: MIT
#pragma once

#include "policy/heft.hpp"

namespace het::core::policy {

/// A schedule that ends sooner than `plan`, if it finds one in about `budget`. The entries of
/// both are by task. It counts steps and reads no clock, so the result is always the same.
std::optional<Schedule> refine(const TaskGraph &graph, const Schedule &plan, Seconds budget);

} // namespace het::core::policy
