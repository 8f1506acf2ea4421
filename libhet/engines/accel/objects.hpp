// SPDX-License-Identifier: MIT
// What lives on the device, under a number that this side chooses.
#pragma once

#include "engines/accel/lane.hpp"

#include <atomic>

namespace het::core::accel {

/// Makes and frees things of one kind on a lane of its own, so that neither queues behind other
/// work. Any thread may call it.
class Maker {
public:
    explicit Maker(const Node &node) : lane_(node, nullptr) {}

    std::uint64_t new_number() { return ++last_number_; }
    void make(Order order) {
        lane_.wait(*lane_.submit(std::move(order)), Clock::time_point::max());
    }

    template <class Params> void free(drm_het_op op, const Params &params) noexcept {
        try {
            lane_.submit(Order::of(op, params));
        } catch (...) { // NOLINT(bugprone-empty-catch): it goes with the device or the context
        }
    }

private:
    Lane lane_;
    std::atomic<std::uint64_t> last_number_ = 0;
};

class DeviceMemory final : public Memory {
public:
    DeviceMemory(Maker &maker, const Shape &shape);
    ~DeviceMemory() override { maker_.free(DRM_HET_OP_FREE, drm_het_free{number_}); }

    static std::uint64_t number_of(const Memory *memory) {
        return static_cast<const DeviceMemory *>(memory)->number_;
    }

private:
    Maker &maker_;
    std::uint64_t number_;
};

/// The language in which the device would get `kernel`, if there is one.
std::optional<drm_het_language> language_for(const Node &node, const Kernel &kernel);

class DeviceProgram final : public Program {
public:
    /// A built-in.
    DeviceProgram() = default;
    DeviceProgram(Maker &maker, const Kernel &kernel, drm_het_language language,
                  const Extent &group);
    ~DeviceProgram() override;

    [[nodiscard]] Order order(const Launch &launch) const;

private:
    Maker *maker_ = nullptr;
    std::uint64_t number_ = 0;
};

} // namespace het::core::accel
