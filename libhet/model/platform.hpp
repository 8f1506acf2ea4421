// SPDX-License-Identifier: MIT
// A machine that need not exist. Documentation/platforms.md describes the file.
#pragma once

#include "policy/energy.hpp"
#include "policy/history.hpp"

#include <cmath>
#include <optional>
#include <string>

namespace het::core::model {

inline constexpr double unlimited = HUGE_VAL;
inline constexpr std::size_t max_devices = 256;

enum class Kind : std::uint8_t { cpu, gpu, npu, pipeline };
inline constexpr std::array kind_names{"cpu", "gpu", "npu", "pipeline"};
inline constexpr std::string_view kind_words = "cpu gpu npu pipeline";

enum class Precision : std::uint8_t { f32, f64, f16, i8 };
inline constexpr std::array precision_names{"f32", "f64", "f16", "i8"};
inline constexpr std::string_view precision_words = "f32 f64 f16 i8";

/// Bandwidth that all who cross it share: a memory's, a bus's, or a link's in both directions.
struct Fabric {
    std::string name;
    double bytes_per_s = unlimited;
    Seconds latency{};
    double joules_per_byte = 0;
};

/// The way that some bytes take, and how fast they go when they have it to themselves.
struct Path {
    std::vector<std::size_t> fabrics;
    Seconds latency{};
    double bytes_per_s = unlimited;
    double joules_per_byte = 0;
    bool latency_bound = false;           ///< its requests in flight don't fill it
    std::optional<std::size_t> narrowest; ///< the fabric that sets its speed, if one does
};

struct Memory {
    std::string name;
    double bytes = unlimited;
    std::size_t fabric = 0;
    unsigned copy_engines = UINT32_MAX; ///< how many copies may go in or out at once
    std::optional<std::size_t> spill;   ///< takes the workload's inputs that don't fit
};

/// One direction.
struct Link {
    std::size_t from = 0, to = 0; ///< memories
    Path path;                    ///< its latency includes setting up a copy
    double pageable_bytes_per_s = unlimited;
    bool queued = true; ///< it carries one copy at a time; else any number, and each at full speed

    [[nodiscard]] double bytes_per_s(bool pageable) const {
        return pageable ? std::min(pageable_bytes_per_s, path.bytes_per_s) : path.bytes_per_s;
    }
};

/// A body that some devices warm.
struct Zone {
    std::string name;
    double kelvin_per_watt = 1, joules_per_kelvin = 1;
    double ambient = 25, start = 25, limit = 100; ///< °C
};

/// A kernel's times on a real device, by Work::size.
struct Measured {
    policy::History whole, sliced;
    std::optional<Watts> added_power;
};

struct Device {
    std::string name;
    Kind kind = Kind::cpu;
    std::size_t memory = 0;
    Path path; ///< to that memory
    unsigned units = 1;
    double hertz = 1e9;
    std::array<double, 4> ops_per_s{}; ///< by Precision; 0: it has none
    double lanes = 0;                  ///< work-items in one wave; 0: it doesn't work in waves
    double rows = 0, cols = 0;         ///< of each of an NPU's arrays
    double depth = 0, width = 0;       ///< of a pipeline: stages, and bytes in a cycle
    double speed = 0;   ///< over the machine that timed a task; 0: it runs no such task
    Seconds dispatch{}; ///< until it starts a job, if it was idle
    Seconds overhead{}; ///< of each job
    std::vector<std::string> kernels; ///< empty: any
    policy::EnergyModel energy;       ///< a state's capacity is its part of `hertz`, times 1024
    std::optional<std::size_t> zone;
    bool twin = false; ///< it takes the same time and power for any work as the device before it
    std::map<std::uint64_t, Measured> measured; ///< by the kernel's fingerprint

    [[nodiscard]] unsigned slots() const { return kind == Kind::cpu ? units : 1; }
    [[nodiscard]] std::size_t fastest() const { return energy.states.size() - 1; }
};

struct Platform {
    std::string name;
    Watts idle; ///< of all but its devices
    std::vector<Fabric> fabrics;
    std::vector<Memory> memories; ///< the first is the host's
    std::vector<Link> links;
    std::vector<Zone> zones;
    std::vector<Device> devices;

    /// The first link on the way with the fewest. Only after connect().
    [[nodiscard]] std::size_t next_link(std::size_t from, std::size_t to) const {
        return routes[(from * memories.size()) + to];
    }
    /// Links come in pairs, one for each direction.
    [[nodiscard]] std::size_t last_link(std::size_t from, std::size_t to) const {
        return next_link(to, from) ^ 1U;
    }
    /// For a copy that has the links to itself.
    [[nodiscard]] Seconds copy_time(std::size_t from, std::size_t to, double bytes,
                                    bool pageable) const;
    /// Finds the ways. Returns a memory that has none to the host's, if there is one.
    std::optional<std::size_t> connect();

    /// Adds a memory and its fabric, and returns its index.
    std::size_t add_memory(Fabric fabric);
    /// Over `crossed`, for a mover that manages `bytes_per_s`, with `window` bytes in flight.
    [[nodiscard]] Path path(std::vector<std::size_t> crossed, Seconds latency, double bytes_per_s,
                            double window = unlimited) const;

    std::vector<std::size_t> routes; ///< for next_link()
};

/// Throws an Error that names the file and the place.
Platform parse_platform(std::string_view toml, const std::string &file);

} // namespace het::core::model

/// From the plug-in het-platform, which keeps the parser out of programs that don't need it.
extern "C" [[gnu::visibility("default")]] void
het_platform_load(const std::string &file, het::core::model::Platform &platform);
