// SPDX-License-Identifier: MIT
#include "base/numa.hpp"

#include "base/affinity.hpp"
#include "base/sysfs.hpp"

#include <dlfcn.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>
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
            const auto find = [library]<class Function>(Function *&function, const char *name) {
                function = reinterpret_cast<Function *>(dlsym(library, name));
            };
            find(mbind, "mbind");
            find(get_mempolicy, "get_mempolicy");
            find(move_pages, "move_pages");
        }
        if (mbind == nullptr || get_mempolicy == nullptr || move_pages == nullptr) {
            map = {};
        }
    }

    Map map;
    decltype(&::mbind) mbind = nullptr;
    decltype(&::get_mempolicy) get_mempolicy = nullptr;
    decltype(&::move_pages) move_pages = nullptr;
};

const Host &host() {
    // Never destroyed: a context's threads may still run while the program exits.
    static const Host *const loaded = new Host;
    return *loaded;
}

// Room for the kernel's largest MAX_NUMNODES.
constexpr Node most_nodes = 1024;
constexpr unsigned word_bits = sizeof(unsigned long) * CHAR_BIT;
using NodeMask = std::array<unsigned long, most_nodes / word_bits>;
/// The kernel takes one less than it is told.
constexpr unsigned long mask_length = most_nodes + 1;

struct Binding {
    std::vector<unsigned> before, near;
};
/// Of a thread that run_near() has narrowed.
thread_local std::unique_ptr<Binding> binding;

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::span<std::byte> whole_pages(std::span<std::byte> range) {
    const std::size_t page = page_size();
    void *start = range.data();
    std::size_t bytes = range.size();
    if (std::align(page, page, start, bytes) == nullptr) {
        return {};
    }
    return {static_cast<std::byte *>(start), bytes / page * page};
}

bool set_policy(std::span<std::byte> range, Node node) {
    range = whole_pages(range);
    NodeMask mask{};
    if (node != anywhere) {
        mask.at(node / word_bits) = 1UL << (node % word_bits);
    }
    return !range.empty() && host().mbind(range.data(), range.size(),
                                          node != anywhere ? MPOL_PREFERRED : MPOL_DEFAULT,
                                          mask.data(), mask_length, 0) == 0;
}

/// Keeps those of `pages` that are on one of `nodes`.
void keep_on(std::vector<void *> &pages, std::span<const Node> nodes) {
    std::vector<Node> found(pages.size(), anywhere);
    host().move_pages(0, pages.size(), pages.data(), nullptr, found.data(), 0);
    std::size_t kept = 0;
    for (std::size_t index = 0; index < found.size(); ++index) {
        if (std::ranges::find(nodes, found[index]) != nodes.end()) {
            pages[kept++] = pages[index];
        }
    }
    pages.resize(kept);
}

} // namespace

const Map &machine() { return host().map; }

Node near_pci(std::string_view address) { return machine().of_pci(address); }

Node near_device(std::string_view address, std::string_view name) {
    return address.empty() ? machine().of_accel(name) : near_pci(address);
}

Node here() {
    unsigned node = 0;
    return !machine().empty() && getcpu(nullptr, &node) == 0 ? static_cast<Node>(node) : anywhere;
}

bool run_near(Node node) {
    const auto cpus = machine().cpus_near(node);
    if (cpus.empty()) {
        return false;
    }
    Binding next{binding ? binding->before : affinity_mask()};
    std::ranges::set_intersection(cpus, next.before, std::back_inserter(next.near));
    if (!bind_thread(next.near)) {
        return false;
    }
    binding = std::make_unique<Binding>(next);
    return true;
}

Unbound::Unbound() {
    if (binding) {
        bind_thread(binding->before);
    }
}

Unbound::~Unbound() {
    if (binding) {
        bind_thread(binding->near);
    }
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
    return may_use(node) && set_policy(range, node);
}

bool prefer_none(std::span<std::byte> range) {
    return !machine().empty() && set_policy(range, anywhere);
}

// mbind() could move them too, but it splits the mapping for each range, and takes every node's.
std::uint64_t move(std::span<std::byte> range, std::span<const Node> from, Node to) {
    if (!may_use(to)) {
        return 0;
    }
    range = whole_pages(range);
    const std::size_t page = page_size();
    std::vector<void *> pages(range.size() / page);
    for (std::size_t index = 0; index < pages.size(); ++index) {
        pages[index] = &range[index * page];
    }
    keep_on(pages, from);
    if (!pages.empty()) {
        const std::vector<Node> targets(pages.size(), to);
        std::vector<int> results(pages.size());
        host().move_pages(0, pages.size(), pages.data(), targets.data(), results.data(),
                          MPOL_MF_MOVE);
        // The results call most of a huge page busy, though it has moved.
        keep_on(pages, std::span(&to, 1));
    }
    return pages.size() * page;
}

void keep_apart(std::span<std::byte> range) {
    static const std::size_t huge =
        machine().empty()
            ? 0
            : read_value<std::size_t>("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size")
                  .value_or(0);
    if (huge == 0) {
        return;
    }
    range = whole_pages(range);
    const auto start = reinterpret_cast<std::uintptr_t>(range.data());
    for (const auto end : {range.first(std::min(-start % huge, range.size())),
                           range.last(std::min((start + range.size()) % huge, range.size()))}) {
        madvise(end.data(), end.size(), MADV_NOHUGEPAGE);
    }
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
