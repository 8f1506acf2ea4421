// SPDX-License-Identifier: MIT
#pragma once

#include "maps.h"

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct bpf_map;
struct bpf_object;

namespace het::bpf {

/// The work monitor's BPF programs, in two parts that share their maps. Each attach call either
/// attaches its part or throws std::system_error and changes nothing.
class Probe {
public:
    Probe() = default;
    Probe(const Probe &) = delete;
    Probe &operator=(const Probe &) = delete;
    ~Probe();

    /// The module can't be unloaded from then on.
    void attach_driver();
    /// To every process that has one of these files loaded, now or later.
    void attach_libraries(const std::vector<std::filesystem::path> &libraries);

    /// Pins the maps in place of any that a killed process left there. A part must be attached.
    void pin(const std::filesystem::path &folder);

    /// By the N of /dev/accel/accelN. Those that have done nothing are left out, here and below.
    [[nodiscard]] std::map<unsigned, het_counts> devices() const;
    /// Of the devices that programs drive themselves, as they tell it.
    [[nodiscard]] std::map<std::string, het_counts> engines() const;
    [[nodiscard]] std::vector<std::pair<het_process_key, het_counts>> processes() const;

    /// Writes an entry of het_programs. A part must be attached.
    void set_program(const het_process_key &key, const het_program_use &use) const;

private:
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
