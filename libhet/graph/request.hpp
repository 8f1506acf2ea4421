// SPDX-License-Identifier: MIT
#pragma once

#include "graph/job.hpp"

namespace het::core {

/// A job's range as the program gave it; the fields are het_job's.
struct RangeSpec {
    unsigned dims = 0;
    Extent range{}, group{}, part_begin{}, part_end{};
};

/// Checks the arguments against the kernel and fills in all defaults. Throws EINVAL, naming the
/// argument.
std::unique_ptr<Request> make_request(std::shared_ptr<const Kernel> kernel, std::vector<Arg> args,
                                      const RangeSpec &spec);

/// A request for `rect` in the host's memory.
std::unique_ptr<Request> make_host_request(std::shared_ptr<Buffer> buffer, const Rect &rect,
                                           Use use);

} // namespace het::core
