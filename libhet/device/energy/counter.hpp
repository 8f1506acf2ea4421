// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

namespace het::core::energy {

/// A device's count of the energy that it has taken. One thread uses it at a time.
class Counter {
public:
    Counter() = default;
    Counter(const Counter &) = delete;
    Counter &operator=(const Counter &) = delete;
    virtual ~Counter() = default;

    /// Since some moment in the past. Two readings up to a minute apart differ by what was taken
    /// between them. It may take milliseconds, and throws if the counter is gone.
    virtual Joules read() = 0;

    /// The part of the last second or so in which any program's kernel ran, if the device tells.
    virtual std::optional<double> utilisation() { return std::nullopt; }

    /// The readings of its power since the last call, if the device keeps any.
    virtual std::vector<PowerSample> samples() { return {}; }

    /// The processes that compute on it, if it tells, with the bytes of its memory that each has
    /// (-1: unknown).
    virtual std::vector<std::pair<pid_t, std::int64_t>> processes() { return {}; }
};

/// The sum of all CPU packages. Null if there is none, or if one is not for this user to read.
/// `root` is where /sys is.
std::unique_ptr<Counter> open_rapl(const std::filesystem::path &root);

inline constexpr const char *nvml_library = "libnvidia-ml.so.1";

/// Null without NVIDIA's library, or if that knows no such GPU or no counter of it.
std::unique_ptr<Counter> open_nvml(const std::array<std::uint8_t, 16> &uuid,
                                   const char *library = nvml_library);

/// The UUIDs of NVIDIA's GPUs in the order of nvidia-smi, which CUDA_VISIBLE_DEVICES doesn't
/// change.
std::vector<std::array<std::uint8_t, 16>> nvml_gpus();

} // namespace het::core::energy
