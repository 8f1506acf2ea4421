// SPDX-License-Identifier: MIT
// NVML comes with NVIDIA's driver, so it is loaded at run time. Each of its calls returns 0 for
// success, and those used here change no setting.
#include "base/error.hpp"
#include "device/energy/counter.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <span>

namespace het::core::energy {
namespace {

/// One of the initialisations that NVML counts.
class Nvml final : public Counter {
public:
    explicit Nvml(void *library) : library_(library), started_(call("nvmlInit_v2") == 0) {}
    ~Nvml() override {
        if (started_) {
            call("nvmlShutdown");
        }
    }

    bool select(std::span<const std::uint8_t, 16> uuid) {
        const auto part = [&](std::size_t from, std::size_t bytes) {
            return fmt::format("{:02x}", fmt::join(uuid.subspan(from, bytes), ""));
        };
        const auto name = fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2),
                                      part(8, 2), part(10, 6));
        return started_ && call("nvmlDeviceGetHandleByUUID", name.c_str(), &device_) == 0 &&
               count() == 0;
    }

    Joules read() override {
        if (const int result = count(); result != 0) {
            throw Error(EIO, "NVML's energy counter failed with error {}", result);
        }
        return {1e-3 * static_cast<double>(millijoules_)};
    }

    std::optional<double> utilisation() override {
        std::array<unsigned, 2> percent{}; // nvmlUtilization_t: of kernels, and of the memory
        return call("nvmlDeviceGetUtilizationRates", device_, percent.data()) == 0
                   ? std::optional(percent[0] / 100.0)
                   : std::nullopt;
    }

private:
    template <class... Args> int call(const char *name, Args... args) {
        auto *const function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
        return function != nullptr ? function(args...) : -1;
    }
    int count() { return call("nvmlDeviceGetTotalEnergyConsumption", device_, &millijoules_); }

    void *library_;
    bool started_;
    void *device_ = nullptr;
    unsigned long long millijoules_ = 0;
};

} // namespace

std::unique_ptr<Counter> open_nvml(const std::array<std::uint8_t, 16> &uuid, const char *library) {
    // For good: vendors' libraries don't survive being unloaded.
    void *const loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    auto counter = loaded != nullptr ? std::make_unique<Nvml>(loaded) : nullptr;
    return counter && counter->select(uuid) ? std::move(counter) : nullptr;
}

} // namespace het::core::energy
