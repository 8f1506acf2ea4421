// SPDX-License-Identifier: MIT
#pragma once

#include "base/tiling.hpp"
#include "engines/cpu/device.hpp"

namespace het::core::simulated {

/// A discrete device whose memory is on the host's heap, and whose kernels run on the calling
/// thread. A subclass decides when each command runs, and how long it is said to take.
class HostBackedDevice : public DiscreteDevice {
public:
    using DiscreteDevice::DiscreteDevice;

    class HeapMemory : public Memory {
    public:
        explicit HeapMemory(const Shape &shape)
            : HeapMemory(shape, std::vector<std::byte>(shape.bytes())) {}

    private:
        HeapMemory(const Shape &shape, std::vector<std::byte> bytes)
            : Memory(shape, bytes.data()), bytes_(std::move(bytes)) {}

        std::vector<std::byte> bytes_;
    };

    [[nodiscard]] std::optional<std::string> refusal(const Kernel &kernel) const override {
        return cores_->refusal(kernel);
    }
    void open() override {}
    std::unique_ptr<Program> compile(const Kernel &kernel, const Extent &group) override {
        return cores_->compile(kernel, group);
    }
    std::unique_ptr<Memory> allocate(const Shape &shape) override {
        return std::make_unique<HeapMemory>(shape);
    }

protected:
    static void copy_now(const Memory &to, const Memory &from, const Rect &rect) {
        copy_rows(to.address(rect), to.shape().pitch_bytes(), from.address(rect),
                  from.shape().pitch_bytes(), rect.rows, rect.cols * to.shape().element_size);
    }
    /// `program` comes from this class's compile().
    static void run_now(Program &program, const Launch &launch) {
        OneCore team;
        static_cast<HostProgram &>(program).run(launch, team);
    }

private:
    std::unique_ptr<Device> cores_ = cpu::make_device(1);
};

} // namespace het::core::simulated
