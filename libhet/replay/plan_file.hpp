// SPDX-License-Identifier: MIT
#pragma once

#include "graph/recording.hpp"
#include "policy/heft.hpp"

#include <functional>
#include <string>

namespace het::core {

/// Reads a plan that `het sim` has made. `processor_named` gives a processor's index, or throws.
policy::Schedule read_plan(const Recording &recording, const std::string &path,
                           const std::function<std::size_t(std::string_view)> &processor_named);

} // namespace het::core
