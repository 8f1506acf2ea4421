// SPDX-License-Identifier: MIT
#pragma once

#include "maps.h"

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct bpf_map;
struct bpf_object;

namespace het::bpf {

/// As perf_event_open() knows it.
struct PerfEvent {
    std::uint32_t type;
    std::uint64_t config;
};

/// The work monitor's BPF programs, in three parts that share their maps. Each attach call either
/// attaches its part or throws std::system_error and changes nothing.
class Probe {
public:
    Probe() = default;
    Probe(const Probe &) = delete;
    Probe &operator=(const Probe &) = delete;
    ~Probe();

    /// The module can't be unloaded from then on.
    void attach_driver();
    /// To every process that has this file of libhet loaded, now or later.
    void attach_library(const std::filesystem::path &library);
    /// Cycles, instructions and stalls are counted by `events`, as far as the machine has those.
    void attach_cores(const std::array<PerfEvent, HET_PERF_EVENTS> &events = hardware_events);

    /// Pins the maps in place of any that a killed process left there. A part must be attached.
    void pin(const std::filesystem::path &folder);

    /// By the N of /dev/accel/accelN. Those that have done nothing are left out, here and below.
    [[nodiscard]] std::map<unsigned, het_counts> devices() const;
    /// Of the devices that programs drive themselves, as they tell it.
    [[nodiscard]] std::map<std::string, het_counts> engines() const;
    [[nodiscard]] std::vector<std::pair<het_process_key, het_counts>> processes() const;
    [[nodiscard]] std::map<unsigned, het_cpu_use> cpu_uses() const;

private:
    static const std::array<PerfEvent, HET_PERF_EVENTS> hardware_events;

    template <class Skeleton>
    std::shared_ptr<Skeleton> load(Skeleton *opened, void (*destroy)(Skeleton *),
                                   const char *needs);
    void keep(std::shared_ptr<void> part, bpf_object *object);
    [[nodiscard]] bpf_map *map(const char *name) const;
    template <class Key, class Value>
    [[nodiscard]] std::vector<std::pair<Key, Value>> entries(const char *name) const;

    std::vector<std::shared_ptr<void>> parts_;
    bpf_object *first_ = nullptr; ///< whose maps the others use
    std::filesystem::path pinned_in_;
};

} // namespace het::bpf
