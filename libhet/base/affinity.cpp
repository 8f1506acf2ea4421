// SPDX-License-Identifier: MIT
#include "base/affinity.hpp"

#include "base/handle.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

namespace het::core {
namespace {

using CpuMask = std::array<cpu_set_t, 8>; ///< room for the kernel's largest NR_CPUS
using Places = std::vector<std::vector<unsigned>>;

/// Python's wheels each bring a runtime of their own, with a hash in its name.
std::vector<std::string> loaded_openmp_runtimes() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info *library, std::size_t, void *found) {
            const std::string name = std::filesystem::path(library->dlpi_name).filename();
            if (name.starts_with("libgomp") || name.starts_with("libomp") ||
                name.starts_with("libiomp")) {
                static_cast<decltype(&paths)>(found)->emplace_back(library->dlpi_name);
            }
            return 0;
        },
        &paths);
    return paths;
}

Places places_of(const std::string &runtime) {
    const Owned<void *, dlclose> library(dlopen(runtime.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    const auto find = [&](const char *name) {
        return library ? dlsym(library.get(), name) : nullptr;
    };
    const auto count = reinterpret_cast<int (*)()>(find("omp_get_num_places"));
    const auto size = reinterpret_cast<int (*)(int)>(find("omp_get_place_num_procs"));
    const auto list = reinterpret_cast<void (*)(int, int *)>(find("omp_get_place_proc_ids"));
    Places places;
    for (int place = 0; count && size && list && place < count(); ++place) {
        std::vector<int> cpus(static_cast<std::size_t>(size(place)));
        list(place, cpus.data());
        std::ranges::sort(places.emplace_back(cpus.begin(), cpus.end()));
    }
    return places;
}

} // namespace

std::vector<unsigned> affinity_mask() {
    CpuMask mask{};
    sched_getaffinity(0, sizeof mask, mask.data());
    const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::vector<unsigned> openmp_cpus() {
    static constexpr std::array variables{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};
    if (std::ranges::none_of(variables, secure_getenv)) {
        return {};
    }
    const auto mask = affinity_mask();
    for (const std::string &runtime : loaded_openmp_runtimes()) {
        if (const Places places = places_of(runtime); std::ranges::count(places, mask) != 0) {
            std::set<unsigned> all;
            for (const auto &place : places) {
                all.insert(place.begin(), place.end());
            }
            return {all.begin(), all.end()};
        }
    }
    return {};
}

std::vector<unsigned> allowed_cpus() {
    auto cpus = openmp_cpus();
    return cpus.empty() ? affinity_mask() : cpus;
}

bool bind_thread(std::span<const unsigned> cpus) {
    CpuMask mask{};
    for (const unsigned cpu : cpus) {
        CPU_SET_S(cpu, sizeof mask, mask.data());
    }
    return sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

} // namespace het::core
