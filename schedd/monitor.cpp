// SPDX-License-Identifier: MIT
#include "monitor.hpp"

#include "log.hpp"

#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <array>

namespace het::schedd {
namespace {

constexpr std::array fields{
    std::pair{"jobs_submitted", &het_counters::jobs_submitted},
    std::pair{"jobs_completed", &het_counters::jobs_completed},
    std::pair{"jobs_failed", &het_counters::jobs_failed},
    std::pair{"busy_ns", &het_counters::busy_ns},
    std::pair{"bytes_up", &het_counters::bytes_up},
    std::pair{"bytes_down", &het_counters::bytes_down},
    std::pair{"copies_failed", &het_counters::copies_failed},
    std::pair{"interrupts", &het_counters::interrupts},
};
static_assert(fields.size() * sizeof(__u64) == sizeof(het_counters), "a counter has no name");

} // namespace

std::vector<core::board::Counter> name_counters(const std::map<unsigned, het_counters> &devices) {
    std::vector<core::board::Counter> counters;
    for (const auto &[minor, device] : devices) {
        if (counters.size() + fields.size() > core::board::max_counters) {
            break;
        }
        for (const auto &[name, field] : fields) {
            counters.push_back({fmt::format("accel{}", minor), name, device.*field});
        }
    }
    return counters;
}

void Monitor::attach() {
    if (probe_) {
        return;
    }
    try {
        if (!std::filesystem::exists("/sys/module/het")) {
            give_up("het.ko isn't loaded");
            return;
        }
        libbpf_set_print(nullptr); // the exception names the cause in one line
        probe_.emplace();
        reason_.clear();
        log(Level::info, "attached the BPF probe to het.ko");
    } catch (const std::system_error &error) {
        give_up(error.what());
    }
}

core::board::Activity Monitor::read() {
    try {
        if (probe_) {
            return {.probe_attached = true, .counters = name_counters(probe_->read())};
        }
    } catch (const std::system_error &error) {
        give_up(error.what());
    }
    return {};
}

void Monitor::give_up(std::string reason) {
    probe_.reset();
    if (reason != reason_) {
        reason_ = std::move(reason);
        log(Level::warning, "going on without BPF counters: " + reason_);
    }
}

} // namespace het::schedd
