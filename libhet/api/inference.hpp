// SPDX-License-Identifier: MIT
// What het_infer() says of a job.
#pragma once

#include "graph/request.hpp"

namespace het::core::api {

het_inference inference_of(const Task &task);
/// Argument `index` is a buffer.
het_access access_of(const Task &task, std::size_t index);

} // namespace het::core::api
