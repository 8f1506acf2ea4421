// SPDX-License-Identifier: MIT
#include "probe.hpp"

#define _Bool bool // NOLINT(*-reserved-*): the skeletons are C

#include <driver.skel.h>
#include <library.skel.h>

#include <bpf/bpf.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace het::bpf {
namespace {

constexpr std::array shared_maps{"het_devices", "het_engines", "het_processes", "het_kernels",
                                 "het_programs"};

void check(int result, const char *what) {
    if (result < 0) {
        throw std::system_error(-result, std::generic_category(), what);
    }
}

} // namespace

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
    const auto part =
        load(het_driver__open(), het_driver__destroy, "it needs CAP_BPF and CAP_PERFMON");
    check(het_driver__attach(part.get()), "can't attach it");
    keep(part, part->obj);
}

void Probe::attach_libraries(const std::vector<std::filesystem::path> &libraries) {
    const auto part =
        load(het_library__open(), het_library__destroy, "it needs CAP_BPF and CAP_PERFMON");
    std::vector<std::shared_ptr<void>> links;
    for (const auto &library : libraries) {
        bpf_link *const link = bpf_program__attach_usdt(part->progs.het_on_batch, -1,
                                                        library.c_str(), "het", "batch", nullptr);
        check(link != nullptr ? 0 : -errno, "it needs uprobes and CAP_SYS_ADMIN");
        links.emplace_back(link, bpf_link__destroy);
    }
    // A link must be destroyed before its program.
    keep(std::make_shared<std::pair<std::shared_ptr<void>, decltype(links)>>(part, links),
         part->obj);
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

void Probe::set_program(const het_process_key &key, const het_program_use &use) const {
    bpf_map__update_elem(map("het_programs"), &key, sizeof key, &use, sizeof use, BPF_ANY);
}

} // namespace het::bpf
