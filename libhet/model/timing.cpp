// SPDX-License-Identifier: MIT
#include "model/timing.hpp"

namespace het::core::model {
namespace {

/// The weights stay in the array, one tile of k by n at a time, and the m rows stream through. The
/// next tile is shifted in meanwhile, so a tile takes no fewer cycles than the array has rows.
double systolic_cycles(const Device &npu, const Work &work) {
    const auto [m, n, k] = work.shape;
    const double fill_and_drain = npu.rows + npu.cols;
    if (m == 0) {
        return fill_and_drain + (work.ops / (2 * npu.rows * npu.cols * npu.units));
    }
    const double tiles = std::ceil(std::ceil(k / npu.rows) * std::ceil(n / npu.cols) / npu.units);
    return fill_and_drain + (tiles * std::max(m, npu.rows));
}

std::optional<Seconds> compute_time(const Device &device, const Work &work) {
    if (device.kind == Kind::pipeline) {
        return Seconds((device.depth + std::ceil(work.bytes / (device.width * device.units))) /
                       device.hertz);
    }
    const double rate = device.ops_per_s.at(static_cast<std::size_t>(work.precision));
    if (rate == 0) {
        return std::nullopt;
    }
    if (device.kind == Kind::npu) {
        return Seconds(systolic_cycles(device, work) / device.hertz);
    }
    const double waves =
        device.lanes > 0 && work.items != unlimited ? work.items / device.lanes : 1;
    return Seconds(work.ops / rate * (work.wide ? 1 : device.slots()) * std::ceil(waves) / waves);
}

Watts typical_power(const Device &device, const Work &work) {
    return (device.energy.states.back().power - device.energy.idle) *
           (work.wide ? 1 : 1.0 / device.slots());
}

} // namespace

Timing stated_time(const Device &device, const Work &work, Seconds time) {
    return {time,
            std::min(Seconds(work.bytes / device.path.bytes_per_s), time),
            {},
            typical_power(device, work)};
}

std::optional<Timing> time_on(const Device &device, const Work &work, bool sliced) {
    const bool supported =
        device.kernels.empty() || std::ranges::count(device.kernels, work.kernel) != 0;
    const auto compute = supported && work.counted ? compute_time(device, work) : std::nullopt;
    std::optional<Timing> modelled;
    if (compute) {
        modelled = {*compute, Seconds(work.bytes / device.path.bytes_per_s), device.overhead,
                    typical_power(device, work)};
    }
    const auto known = device.measured.find(work.profile);
    if (known == device.measured.end()) {
        return modelled;
    }
    const auto &[whole, slices, added_power] = known->second;
    const bool by_slices =
        sliced ? !slices.empty() : slices.distance(work.size) < whole.distance(work.size);
    const policy::History &curve = by_slices ? slices : whole;
    if (curve.empty()) {
        return modelled;
    }
    const Seconds slope = modelled ? (modelled->total() - device.overhead) / work.size : Seconds{};
    const Seconds time = curve
                             .predict(work.size, {std::max(device.overhead, Seconds(1e-9)),
                                                  slope.count(), work.exact})
                             .time;
    const Seconds overhead = std::min(device.overhead, time);
    Timing timing = stated_time(device, work, time - overhead);
    timing.overhead = overhead;
    timing.added = added_power.value_or(timing.added);
    return timing;
}

} // namespace het::core::model
