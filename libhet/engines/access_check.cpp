// SPDX-License-Identifier: MIT
#include "engines/access_check.hpp"

#include <algorithm>

namespace het::core {
namespace {

using RunPart = std::function<void(const Slice &, bool)>;

/// Which of the sampled work-groups are in a box, as bits.
constexpr unsigned has_first = 1, has_middle = 2, has_last = 4;

void cut_along(const Slice &box, unsigned dims, unsigned sampled, const RunPart &run) {
    if (sampled == 0 || dims == 0) {
        run(box, sampled != 0);
        return;
    }
    const unsigned dim = dims - 1;
    const std::uint64_t groups = box.groups(dim);
    const std::uint64_t middle = groups / 2;
    // Two neighbours, for kernels that treat odd and even work-items differently.
    const std::uint64_t middle_end = std::min(groups, middle + (dim == 0 ? 2 : 1));
    const auto sampled_at = [&](std::uint64_t at) {
        return sampled &
               ((at == 0 ? has_first : 0) | (at >= middle && at < middle_end ? has_middle : 0) |
                (at == groups - 1 ? has_last : 0));
    };
    std::uint64_t done = 0;
    std::array cuts{std::uint64_t{1}, middle, middle_end, groups - 1, groups};
    std::ranges::sort(cuts);
    for (const std::uint64_t next : cuts) {
        if (next > done && (next == groups || sampled_at(next) != sampled_at(done))) {
            cut_along(box.cut(dim, done, next), dim, sampled_at(done), run);
            done = next;
        }
    }
}

void each_group(const Slice &box, unsigned dims, const RunPart &run) {
    if (dims == 0) {
        run(box, true);
        return;
    }
    for (std::uint64_t group = 0; group < box.groups(dims - 1); ++group) {
        each_group(box.cut(dims - 1, group, group + 1), dims - 1, run);
    }
}

} // namespace

void cut_out_sample(const Slice &slice, const RunPart &run) {
    cut_along(slice, slice.dims, has_first | has_middle | has_last, run);
}

void refuse_violation(const Kernel &kernel, const het_violation &violation) {
    if (violation.arg != 0) {
        throw Error(EFAULT,
                    "{}: work-item ({}, {}, {}) touches row {}, column {} of argument {} ('{}'), "
                    "which is outside its footprint; give the argument a halo or a wider view",
                    kernel.name, violation.item[0], violation.item[1], violation.item[2],
                    violation.row, violation.col, violation.arg,
                    kernel.params.at(violation.arg - 1).name);
    }
}

void call_with_checks(const Kernel &kernel, het_call &call, const Slice &slice,
                      std::span<const het_arg_footprint> footprints, Checks checks) {
    het_violation violation{};
    const het_check check{footprints.data(), &violation, checks == Checks::all ? 1U : 0U};
    const RunPart run = [&](const Slice &part, bool checked) {
        set_items(call, part);
        call.check = checked ? &check : nullptr;
        kernel.cpu(call);
        refuse_violation(kernel, violation);
    };
    checks == Checks::all ? each_group(slice, slice.dims, run) : cut_out_sample(slice, run);
}

std::vector<het_arg_footprint> footprints_of(const Launch &launch) {
    std::vector<het_arg_footprint> footprints(launch.args.size());
    std::ranges::transform(launch.args, footprints.begin(), &Binding::footprint);
    return footprints;
}

} // namespace het::core
