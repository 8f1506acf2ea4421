// SPDX-License-Identifier: MIT
#include "probe.hpp"

#include <driver.skel.h>

#include <cerrno>
#include <system_error>

namespace het::bpf {
namespace {

void check(int result, const char *what) {
    if (result < 0) {
        throw std::system_error(-result, std::generic_category(), what);
    }
}

} // namespace

Probe::Probe(const std::filesystem::path &folder)
    : skeleton_(het_driver__open(), het_driver__destroy), pin_(folder / "het_devices") {
    check(skeleton_ ? 0 : -errno, "can't open the BPF probe");
    check(het_driver__load(skeleton_.get()),
          "can't load the BPF probe, which needs root and het.ko with BTF");
    check(het_driver__attach(skeleton_.get()), "can't attach the BPF probe to het.ko");
    std::filesystem::create_directories(folder);
    std::filesystem::remove(pin_);
    check(bpf_map__pin(skeleton_->maps.het_devices, pin_.c_str()), "can't pin the probe's map");
}

Probe::~Probe() {
    std::error_code ignored;
    std::filesystem::remove(pin_, ignored);
    std::filesystem::remove(pin_.parent_path(), ignored); // stays if others have pins in it
}

std::map<unsigned, het_counters> Probe::read() const {
    const bpf_map *map = skeleton_->maps.het_devices;
    std::map<unsigned, het_counters> devices;
    __u32 minor = 0;
    for (const __u32 *previous = nullptr;
         bpf_map__get_next_key(map, previous, &minor, sizeof minor) == 0; previous = &minor) {
        check(bpf_map__lookup_elem(map, &minor, sizeof minor, &devices[minor], sizeof(het_counters),
                                   0),
              "can't read the probe's map");
    }
    return devices;
}

} // namespace het::bpf
