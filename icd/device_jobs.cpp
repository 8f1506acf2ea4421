// SPDX-License-Identifier: MIT
#include "device_jobs.hpp"

#include "process.hpp"

#include <bit>
#include <map>
#include <numeric>

namespace het::icd {
namespace {

/// A pointer to a struct takes a buffer of any type.
constexpr const char *kernel_source = R"(
    typedef struct { TYPE value; } Unit;

    kernel void clEnqueueFillBuffer(global Unit *to, Unit pattern) {
        to[get_global_id(0)].value = pattern.value;
    }

    kernel void clEnqueueCopyBuffer(global const Unit *from, global Unit *to) {
        to[get_global_id(0)].value = from[get_global_id(0)].value;
    }

    kernel void clEnqueueCopyBufferRect(global const Unit *from, global Unit *to, ulong4 pitches) {
        const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
        to[x + y * pitches.z + z * pitches.w].value = from[x + y * pitches.x + z * pitches.y].value;
    }
)";

/// A GPU moves this much in one instruction.
constexpr std::size_t widest_unit = 16;

using UnitKernels = std::map<std::pair<std::string_view, std::size_t>, SharedKernel>;

/// Each of its work-items moves `unit` bytes.
het_kernel *kernel_for(const char *name, std::size_t unit) {
    static constexpr std::array types{"uchar", "ushort", "uint",   "uint2",
                                      "uint4", "uint8",  "uint16", "ulong16"};
    auto &kernels = per_process<UnitKernels>();
    if (const auto known = kernels.find({name, unit}); known != kernels.end()) {
        return known->second.get();
    }
    const std::string options = std::string("-DTYPE=") + types.at(std::countr_zero(unit));
    SharedKernel made;
    {
        const Unlocked unlocked;
        made = make_kernel(
            {.name = name, .opencl_source = kernel_source, .opencl_options = options.c_str()});
    }
    return kernels.emplace(std::pair{name, unit}, made).first->second.get();
}

Job submit_anywhere(const het_job &job, std::span<const het_arg> args, const Ordering &ordering) {
    return per_process<Machine>().submit(job, args, ordering, Machine::Placement::anywhere);
}

} // namespace

Submit prepare_copy(const Memory &from, const Region &source, const Memory &to,
                    const Region &target) {
    const het_arg input = from.view(source, HET_USE_DEFAULT);
    const het_arg output = to.view(target, HET_USE_DEFAULT);
    if (!source.has_gaps() && !target.has_gaps()) {
        const std::size_t unit = std::gcd(source.span(), widest_unit);
        const het_job job{.kernel = kernel_for("clEnqueueCopyBuffer", unit),
                          .dims = 1,
                          .range = {source.span() / unit}};
        return [=](const Ordering &ordering) {
            return submit_anywhere(job, std::array{input, output}, ordering);
        };
    }
    const auto [bytes, rows, slices] = source.extent;
    const std::size_t unit =
        std::gcd(std::gcd(bytes, widest_unit), std::gcd(source.row_pitch, target.row_pitch));
    const std::array pitches{source.row_pitch / unit, source.slice_pitch / unit,
                             target.row_pitch / unit, target.slice_pitch / unit};
    const het_job job{.kernel = kernel_for("clEnqueueCopyBufferRect", unit),
                      .dims = 3,
                      .range = {bytes / unit, rows, slices}};
    return [=](const Ordering &ordering) {
        return submit_anywhere(
            job, std::array{input, output, opaque_arg(pitches.data(), sizeof pitches)}, ordering);
    };
}

Submit prepare_fill(const Memory &memory, const Region &region, std::string_view pattern) {
    std::string unit(pattern);
    while (unit.size() < std::gcd(region.span(), widest_unit)) {
        unit += pattern;
    }
    const het_arg output = memory.view(region, HET_USE_DEFAULT);
    const het_job job{.kernel = kernel_for("clEnqueueFillBuffer", unit.size()),
                      .dims = 1,
                      .range = {region.span() / unit.size()}};
    return [=](const Ordering &ordering) {
        return submit_anywhere(job, std::array{output, opaque_arg(unit.data(), unit.size())},
                               ordering);
    };
}

} // namespace het::icd
