// SPDX-License-Identifier: MIT
// NVML comes with NVIDIA's driver, so it is loaded at run time. Each of its calls returns 0 for
// success, and those used here change no setting.
#include "base/error.hpp"
#include "device/energy/counter.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <charconv>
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

    std::vector<std::array<std::uint8_t, 16>> gpus() {
        std::vector<std::array<std::uint8_t, 16>> uuids;
        std::array<char, 96> text{};
        for (unsigned index = 0;
             started_ && call("nvmlDeviceGetHandleByIndex_v2", index, &device_) == 0 &&
             call("nvmlDeviceGetUUID", device_, text.data(), unsigned{text.size()}) == 0;
             ++index) {
            const char *digits = text.data() + sizeof "GPU";
            for (std::uint8_t &byte : uuids.emplace_back()) {
                digits += *digits == '-' ? 1 : 0;
                std::from_chars(digits, digits + 2, byte, 16);
                digits += 2;
            }
        }
        return uuids;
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

    std::vector<PowerSample> samples() override {
        // On an H200 they come 20 ms apart, and follow the load best as means over this time.
        constexpr Seconds window{26e-3};
        constexpr Seconds longest_period{0.2};
        constexpr int total_power = 0; // nvmlSamplingType_t
        struct Sample {
            unsigned long long microseconds; // since 1970
            unsigned milliwatts;
            unsigned rest_of_union;
        };
        std::array<Sample, 256> raw{};
        unsigned count = raw.size();
        int type = 0;
        if (call("nvmlDeviceGetSamples", device_, total_power, last_sample_, &type, &count,
                 raw.data()) != 0) {
            return {};
        }
        const auto offset = Clock::now() - std::chrono::system_clock::now().time_since_epoch();
        std::vector<PowerSample> result;
        for (const Sample &sample :
             std::span(raw).first(std::min<std::size_t>(count, raw.size()))) {
            const std::chrono::microseconds time(sample.microseconds);
            const std::chrono::microseconds before(
                std::exchange(last_sample_, sample.microseconds));
            result.push_back({offset + time,
                              window,
                              std::clamp<Seconds>(time - before, {}, longest_period),
                              {sample.milliwatts / 1e3}});
        }
        return result;
    }

    std::vector<std::pair<pid_t, std::int64_t>> processes() override {
        struct Process { // nvmlProcessInfo_t
            unsigned pid;
            long long memory_bytes;
            unsigned gpu_instance, compute_instance;
        };
        std::vector<Process> raw(1024);
        auto count = static_cast<unsigned>(raw.size());
        if (call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, raw.data()) != 0) {
            return {};
        }
        raw.resize(count);
        std::vector<std::pair<pid_t, std::int64_t>> result;
        result.reserve(count);
        for (const Process &process : raw) {
            result.emplace_back(process.pid, process.memory_bytes);
        }
        return result;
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
    unsigned long long last_sample_ = 0;
};

std::unique_ptr<Nvml> start_nvml(const char *library) {
    // For good: vendors' libraries don't survive being unloaded.
    void *const loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    return loaded != nullptr ? std::make_unique<Nvml>(loaded) : nullptr;
}

} // namespace

std::unique_ptr<Counter> open_nvml(const std::array<std::uint8_t, 16> &uuid, const char *library) {
    auto counter = start_nvml(library);
    return counter && counter->select(uuid) ? std::move(counter) : nullptr;
}

std::vector<std::array<std::uint8_t, 16>> nvml_gpus() {
    const auto nvml = start_nvml(nvml_library);
    return nvml ? nvml->gpus() : decltype(nvml->gpus()){};
}

} // namespace het::core::energy
