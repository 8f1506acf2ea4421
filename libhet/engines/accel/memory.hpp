// SPDX-License-Identifier: MIT
#pragma once

#include "engines/accel/objects.hpp"

#include <shared_mutex>

namespace het::core::accel {

/// The host's copy of a buffer as a registered memory. It is registered when it is first needed, so
/// a buffer that is never copied takes none of the host's pages. Any thread may call it.
class Registration {
public:
    explicit Registration(ObjectFactory &factory) : factory_(factory) {}
    Registration(const Registration &) = delete;
    Registration &operator=(const Registration &) = delete;
    ~Registration();

    /// Nothing if the driver or the device has refused `host`, which is always the same.
    std::optional<std::uint64_t> number(const Memory &host);

private:
    ObjectFactory &factory_;
    std::once_flag tried_;
    std::optional<std::uint64_t> number_;
};

/// What a launch computes on: a memory of the device's own, or at first the host's copy itself.
class DeviceMemory final : public Memory {
public:
    DeviceMemory(ObjectFactory &factory, const Shape &shape);
    /// In place. `registration` has a number.
    DeviceMemory(ObjectFactory &factory, const Memory &host,
                 std::shared_ptr<Registration> registration);
    ~DeviceMemory() override;

    static DeviceMemory &of(Memory *memory) { return static_cast<DeviceMemory &>(*memory); }

    /// These two are for the queue of launches, or for whoever keeps it from moving.
    [[nodiscard]] std::uint64_t number() const { return number_; }
    [[nodiscard]] bool in_place() const { return registration_ != nullptr; }
    [[nodiscard]] std::shared_lock<std::shared_mutex> keep_from_moving() {
        return std::shared_lock(mutex_);
    }

    /// A program's own kernels can't compute in place. If this memory is, it becomes one of the
    /// device's own for good, with the elements that it has after the launches so far.
    void move_to_device(DriverQueue &launches);

private:
    [[nodiscard]] std::uint64_t allocate() const;

    ObjectFactory &factory_;
    std::shared_mutex mutex_; ///< held exclusively while the next two change
    std::shared_ptr<Registration> registration_;
    std::uint64_t number_;
};

} // namespace het::core::accel
