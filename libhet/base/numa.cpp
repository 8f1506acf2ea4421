// SPDX-License-Identifier: MIT
#include "base/numa.hpp"

#include <dlfcn.h>
#include <numaif.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <limits>
#include <memory>

namespace het::core::numa {
namespace {

/// Linking libnuma would add 0.26 ms to every program's start, and it prints warnings where /sys is
/// missing, so only machines with several nodes load it.
struct Host {
    Host() : map("/") {
        if (void *library = map.empty() ? nullptr : dlopen("libnuma.so.1", RTLD_NOW | RTLD_LOCAL)) {
            mbind = reinterpret_cast<decltype(mbind)>(dlsym(library, "mbind"));
            get_mempolicy =
                reinterpret_cast<decltype(get_mempolicy)>(dlsym(library, "get_mempolicy"));
        }
        if (mbind == nullptr || get_mempolicy == nullptr) {
            map = {};
        }
    }

    Map map;
    decltype(&::mbind) mbind = nullptr;
    decltype(&::get_mempolicy) get_mempolicy = nullptr;
};

const Host &host() {
    // Never destroyed: a context's threads may still run while the program exits.
    static const Host *const loaded = new Host;
    return *loaded;
}

// Room for the kernel's largest NR_CPUS and MAX_NUMNODES.
using CpuMask = std::array<cpu_set_t, 8>;
constexpr Node most_nodes = 1024;
constexpr unsigned word_bits = sizeof(unsigned long) * CHAR_BIT;
using NodeMask = std::array<unsigned long, most_nodes / word_bits>;
/// The kernel takes one less than it is told.
constexpr unsigned long mask_length = most_nodes + 1;

template <class Allowed> bool narrow(Node node, Allowed allowed) {
    CpuMask mask{};
    bool any = false;
    for (const unsigned cpu : machine().cpus_near(node)) {
        if (allowed(cpu)) {
            CPU_SET_S(cpu, sizeof mask, mask.data());
            any = true;
        }
    }
    return any && sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

bool set_policy(std::span<std::byte> range, Node node, unsigned flags) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void *start = range.data();
    std::size_t bytes = range.size();
    if (std::align(page, page, start, bytes) == nullptr) {
        return false;
    }
    NodeMask mask{};
    if (node != anywhere) {
        mask.at(node / word_bits) = 1UL << (node % word_bits);
    }
    return host().mbind(start, bytes / page * page,
                        node != anywhere ? MPOL_PREFERRED : MPOL_DEFAULT, mask.data(), mask_length,
                        flags) == 0;
}

} // namespace

const Map &machine() { return host().map; }

Node near_pci(std::string_view address) { return machine().of_pci(address); }

Node here() {
    unsigned node = 0;
    return !machine().empty() && getcpu(nullptr, &node) == 0 ? static_cast<Node>(node) : anywhere;
}

bool run_near(Node node) {
    CpuMask own{};
    return !machine().empty() && sched_getaffinity(0, sizeof own, own.data()) == 0 &&
           narrow(node, [&](unsigned cpu) { return CPU_ISSET_S(cpu, sizeof own, own.data()); });
}

bool run_near(Node node, std::span<const unsigned> allowed) {
    return narrow(node,
                  [&](unsigned cpu) { return std::ranges::find(allowed, cpu) != allowed.end(); });
}

bool may_use(Node node) {
    int mode = MPOL_DEFAULT;
    NodeMask allowed{};
    return node >= 0 && node < most_nodes && !machine().empty() &&
           host().get_mempolicy(&mode, nullptr, 0, nullptr, 0) == 0 && mode == MPOL_DEFAULT &&
           host().get_mempolicy(nullptr, allowed.data(), mask_length, nullptr,
                                MPOL_F_MEMS_ALLOWED) == 0 &&
           (allowed.at(node / word_bits) >> (node % word_bits) & 1U) != 0;
}

bool prefer(std::span<std::byte> range, Node node) {
    return may_use(node) && set_policy(range, node, 0);
}

bool move(std::span<std::byte> range, Node node) {
    return may_use(node) && set_policy(range, node, MPOL_MF_MOVE);
}

bool prefer_none(std::span<std::byte> range) {
    return !machine().empty() && set_policy(range, anywhere, 0);
}

// libnuma knows only what is free, which is next to nothing once the file cache has grown.
Room room_on(Node node, const std::filesystem::path &root) {
    std::ifstream lines(root / "sys/devices/system/node" / ("node" + std::to_string(node)) /
                        "meminfo");
    lines.imbue(std::locale::classic());
    Room room;
    std::string word;
    for (std::uint64_t kib = 0; lines >> word >> word >> word >> kib;
         lines.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
        if (word == "MemTotal:") {
            room.total = kib << 10U;
        } else if (word == "MemFree:" || word == "Active(file):" || word == "Inactive(file):") {
            room.available += kib << 10U;
        }
    }
    return room;
}

} // namespace het::core::numa
