// SPDX-License-Identifier: MIT
#pragma once

#include "support/context.hpp"

#include <fstream>

namespace het::test {

/// A stand-in for the root of the file system.
class Tree : public Scratch {
public:
    /// A reader sees the old text or the new, as in sysfs.
    template <class T> void put(const std::string &file, const T &value) const {
        const auto place = path() / file;
        create_directories(place.parent_path());
        std::ofstream(path() / "next") << value << '\n';
        rename(path() / "next", place);
    }

    void zone(const std::string &folder, const std::string &name, std::uint64_t range) const {
        put("sys/class/powercap/" + folder + "/name", name);
        put("sys/class/powercap/" + folder + "/max_energy_range_uj", range);
        count(folder, 0);
    }
    void count(const std::string &folder, std::uint64_t microjoules) const {
        put("sys/class/powercap/" + folder + "/energy_uj", microjoules);
    }

    void domain(const std::string &name, const std::string &cpus, const char *flags = "0x1") const {
        put(models + name + "/cpus", cpus);
        put(models + name + "/flags", flags);
    }
    void state(const std::string &name, int khz, int performance, int microwatts,
               int inefficient = 0) const {
        const std::string folder = models + name + "/ps:" + std::to_string(khz);
        put(folder + "/frequency", khz);
        put(folder + "/performance", performance);
        put(folder + "/power", microwatts);
        put(folder + "/inefficient", inefficient);
    }

private:
    static constexpr const char *models = "sys/kernel/debug/energy_model/";
};

} // namespace het::test
