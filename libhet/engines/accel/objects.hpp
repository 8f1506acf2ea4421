// SPDX-License-Identifier: MIT
// Objects on the device. libhet chooses the number that identifies each.
#pragma once

#include "engines/accel/driver_queue.hpp"

#include <atomic>

namespace het::core::accel {

/// Creates and frees objects of one kind on a separate queue, so that neither queues behind other
/// work. Any thread may call it.
class ObjectFactory {
public:
    explicit ObjectFactory(const Node &node) : queue_(node) {}

    std::uint64_t new_number() { return ++last_number_; }
    void make(JobRequest request) {
        queue_.wait(*queue_.submit(std::move(request)), Clock::time_point::max());
    }

    template <class Params> void free(drm_het_op op, const Params &params) noexcept {
        try {
            queue_.submit(JobRequest::of(op, params));
        } catch (...) { // NOLINT(bugprone-empty-catch): it goes with the device or the context
        }
    }

private:
    DriverQueue queue_;
    std::atomic<std::uint64_t> last_number_ = 0;
};

/// The language in which the device would get `kernel`, if there is one.
std::optional<drm_het_language> language_for(const Node &node, const Kernel &kernel);

class DeviceProgram final : public Program {
public:
    /// A built-in.
    DeviceProgram() = default;
    /// With `moves_memory`, a launch may first have to wait for DeviceMemory::move_to_device().
    DeviceProgram(ObjectFactory &factory, const Kernel &kernel, drm_het_language language,
                  const Extent &group, bool moves_memory);
    ~DeviceProgram() override;

    [[nodiscard]] bool is_builtin() const { return number_ == 0; }
    [[nodiscard]] bool needs_own_thread() const override { return moves_memory_; }
    [[nodiscard]] JobRequest request(const Launch &launch) const;

private:
    ObjectFactory *factory_ = nullptr;
    std::uint64_t number_ = 0;
    bool moves_memory_ = false;
};

} // namespace het::core::accel
