// SPDX-License-Identifier: MIT
#include "probe.hpp"

#define _Bool bool // NOLINT(*-reserved-*): the skeletons are C

#include <cores.skel.h>
#include <driver.skel.h>
#include <library.skel.h>

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace het::bpf {
namespace {

constexpr std::array shared_maps{"het_devices", "het_engines", "het_processes", "het_kernels",
                                 "het_cpus"};

void check(int result, const char *what) {
    if (result < 0) {
        throw std::system_error(-result, std::generic_category(), what);
    }
}

/// The map keeps the event open.
void add_event(bpf_map *events, int cpu, int index, const PerfEvent &event) {
    perf_event_attr attributes{
        .type = event.type, .size = sizeof attributes, .config = event.config};
    const auto file = static_cast<int>(
        syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    if (file >= 0) {
        const int key = (cpu * HET_PERF_EVENTS) + index;
        bpf_map_update_elem(bpf_map__fd(events), &key, &file, BPF_ANY);
        close(file);
    }
}

} // namespace

const std::array<PerfEvent, HET_PERF_EVENTS> Probe::hardware_events{
    {{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
     {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
     {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND}}};

Probe::~Probe() {
    if (pinned_in_.empty()) {
        return;
    }
    std::error_code ignored;
    for (const char *name : shared_maps) {
        std::filesystem::remove(pinned_in_ / name, ignored);
    }
    std::filesystem::remove(pinned_in_, ignored); // stays if others have pins in it
}

bpf_map *Probe::map(const char *name) const { return bpf_object__find_map_by_name(first_, name); }

template <class Skeleton>
std::shared_ptr<Skeleton> Probe::load(Skeleton *opened, void (*destroy)(Skeleton *),
                                      const char *needs) {
    check(opened != nullptr ? 0 : -errno, "can't open it");
    std::shared_ptr<Skeleton> skeleton(opened, destroy);
    for (const char *name : shared_maps) {
        if (first_ != nullptr) {
            check(bpf_map__reuse_fd(bpf_object__find_map_by_name(opened->obj, name),
                                    bpf_map__fd(map(name))),
                  "can't share its maps");
        }
    }
    check(bpf_object__load_skeleton(opened->skeleton), needs);
    return skeleton;
}

void Probe::keep(std::shared_ptr<void> part, bpf_object *object) {
    parts_.push_back(std::move(part));
    first_ = first_ != nullptr ? first_ : object;
}

void Probe::attach_driver() {
    const auto part = load(het_driver__open(), het_driver__destroy,
                           "it needs CAP_BPF, CAP_PERFMON, CAP_SYS_ADMIN and het.ko with BTF");
    check(het_driver__attach(part.get()), "can't attach it");
    keep(part, part->obj);
}

void Probe::attach_library(const std::filesystem::path &library) {
    const auto part =
        load(het_library__open(), het_library__destroy, "it needs CAP_BPF and CAP_PERFMON");
    part->links.het_on_batch = bpf_program__attach_usdt(part->progs.het_on_batch, -1,
                                                        library.c_str(), "het", "batch", nullptr);
    check(part->links.het_on_batch != nullptr ? 0 : -errno, "it needs uprobes and CAP_SYS_ADMIN");
    keep(part, part->obj);
}

void Probe::attach_cores(const std::array<PerfEvent, HET_PERF_EVENTS> &events) {
    const auto part = load(het_cores__open(), het_cores__destroy,
                           "it needs CAP_BPF, CAP_PERFMON and a kernel with BTF");
    for (int cpu = 0; cpu < std::min(libbpf_num_possible_cpus(), HET_MAX_CPUS); ++cpu) {
        for (int index = 0; index < HET_PERF_EVENTS; ++index) {
            add_event(part->maps.het_events, cpu, index, events.at(index));
        }
    }
    check(het_cores__attach(part.get()), "can't attach it");
    keep(part, part->obj);
}

void Probe::pin(const std::filesystem::path &folder) {
    std::filesystem::create_directories(folder);
    pinned_in_ = folder;
    for (const char *name : shared_maps) {
        std::filesystem::remove(folder / name);
        check(bpf_obj_pin(bpf_map__fd(map(name)), (folder / name).c_str()), "can't pin them");
    }
}

template <class Key, class Value>
std::vector<std::pair<Key, Value>> Probe::entries(const char *name) const {
    std::vector<std::pair<Key, Value>> all;
    if (first_ == nullptr) {
        return all;
    }
    const bpf_map *const from = map(name);
    // A walk starts again if its key is evicted, and programs can bring that about at will.
    std::uint32_t steps = bpf_map__max_entries(from);
    Key key{};
    for (const Key *previous = nullptr;
         steps-- > 0 && bpf_map__get_next_key(from, previous, &key, sizeof key) == 0;
         previous = &key) {
        if (Value value{};
            bpf_map__lookup_elem(from, &key, sizeof key, &value, sizeof value, 0) == 0) {
            all.emplace_back(key, value);
        }
    }
    return all;
}

std::map<unsigned, het_counts> Probe::devices() const {
    const auto all = entries<unsigned, het_counts>("het_devices");
    return {all.begin(), all.end()};
}

std::map<std::string, het_counts> Probe::engines() const {
    std::map<std::string, het_counts> named;
    for (const auto &[key, counters] : entries<het_engine_key, het_counts>("het_engines")) {
        named.emplace(key.device, counters);
    }
    return named;
}

std::vector<std::pair<het_process_key, het_counts>> Probe::processes() const {
    return entries<het_process_key, het_counts>("het_processes");
}

std::map<unsigned, het_cpu_use> Probe::cpu_uses() const {
    const auto all = entries<unsigned, het_cpu_use>("het_cpus");
    return {all.begin(), all.end()};
}

} // namespace het::bpf
