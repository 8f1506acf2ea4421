// SPDX-License-Identifier: MIT
#include "metrics.hpp"

#include "base/error.hpp"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <mutex>
#include <set>

namespace het::schedd {
namespace {

namespace board = core::board;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
public:
    /// It is a counter if its name ends in "_total". A negative value is unknown, and left out.
    template <class Number>
    void add(const std::string &name, const char *help, const Labels &labels, Number number) {
        const auto value = static_cast<double>(number);
        if (value < 0) {
            return;
        }
        auto found = std::ranges::find(all, name, &prometheus::MetricFamily::name);
        if (found == all.end()) {
            found =
                all.insert(all.end(), {name, help,
                                       name.ends_with("_total") ? prometheus::MetricType::Counter
                                                                : prometheus::MetricType::Gauge});
        }
        found->metric.push_back({.label = labels, .counter = {value}, .gauge = {value}});
    }

    std::vector<prometheus::MetricFamily> all;
};

void add_device(Families &to, const board::DeviceUse &use) {
    const Labels labels{{"device", std::string(board::text_of(use.name))}};
    Labels with_origin = labels;
    with_origin.push_back({"origin", use.power_origin == HET_MEASURED ? "measured" : "modelled"});
    to.add("het_device_watts", "Its power.", with_origin, use.watts);
    to.add("het_device_budget_watts", "Its power budget.", labels, use.budget_watts);
    to.add("het_device_duty_ratio", "The time in which the budget allows work.", labels, use.duty);
    to.add("het_device_busy_ratio", "What het's programs take of it.", labels, use.busy);
    to.add("het_device_foreign_ratio", "What other programs take of it.", labels, use.foreign);
    to.add("het_device_backlog_seconds", "Work that waits for it.", labels, use.backlog_s);
    to.add("het_device_busy_seconds_total", "Time of its launches.", labels, use.busy_s);
    to.add("het_device_launches_total", "Jobs and slices finished.", labels, use.launches);
}

Labels process_labels(const board::ProgramUse &use) {
    return {{"pid", std::to_string(use.pid)}, {"name", std::string(board::text_of(use.name))}};
}

void add_process(Families &to, const board::ProgramUse &use) {
    const Labels labels = process_labels(use);
    to.add("het_program_cpu_seconds_total", "Its time on the cores.", labels, use.cpu_s);
    to.add("het_program_cpu_joules_total", "The energy of that time.", labels, use.cpu_joules);
}

void add_ungoverned(Families &to, const board::ProgramUse &use) {
    Labels labels = process_labels(use);
    labels.push_back({"device", std::string(board::text_of(use.device))});
    to.add("het_ungoverned_memory_bytes", "Of a process on a GPU that het doesn't govern.", labels,
           use.memory_bytes);
}

void add_program(Families &to, const board::ProgramUse &use) {
    const Labels labels{{"client", std::to_string(use.client)},
                        {"pid", std::to_string(use.pid)},
                        {"name", std::string(board::text_of(use.name))},
                        {"class", std::string(core::policy::class_names.at(use.priority))},
                        {"device", std::string(board::text_of(use.device))}};
    to.add("het_program_weight", "Its weight within its class.", labels, use.weight);
    to.add("het_program_share_ratio", "What it takes of the device.", labels, use.share);
    to.add("het_program_backlog_seconds", "Its work that waits.", labels, use.backlog_s);
    to.add("het_program_busy_seconds_total", "Time of its launches.", labels, use.busy_s);
    to.add("het_program_held_seconds_total", "Time that it was held back.", labels, use.held_s);
    to.add("het_program_launches_total", "Jobs and slices finished.", labels, use.launches);
    to.add("het_program_watts", "Its part of the device's power.", labels, use.watts);
    to.add("het_program_joules_total", "Its part of the device's energy.", labels, use.joules);
    to.add("het_program_memory_bytes", "What it has allocated there.", labels, use.memory_bytes);
}

class Latest final : public prometheus::Collectable {
public:
    void set(board::Status status) {
        auto fresh = std::make_shared<const board::Status>(std::move(status));
        const std::scoped_lock lock(mutex_);
        status_.swap(fresh);
    }

    std::vector<prometheus::MetricFamily> Collect() const override {
        std::unique_lock lock(mutex_);
        const auto status = status_;
        lock.unlock();

        Families to;
        const board::MachineUse &machine = status->usage.machine;
        const core::policy::Weights &weights = status->snapshot.weights;
        to.add("het_clients", "Contexts that are connected.", {}, machine.clients);
        to.add("het_on_battery", "1 if the machine runs on its battery.", {}, machine.on_battery);
        to.add("het_temperature_celsius", "Of the hottest thermal zone.", {}, machine.celsius);
        to.add("het_pressure_ratio", "How far the weights lean to saving.", {}, machine.pressure);
        to.add("het_time_weight", "The cost of a second.", {}, weights.time);
        to.add("het_energy_weight", "The cost of a joule.", {}, weights.energy);
        for (const board::DeviceUse &use : status->usage.devices) {
            add_device(to, use);
        }
        std::set<std::uint32_t> processes;
        for (const board::ProgramUse &use : status->usage.programs) {
            use.governed() ? add_program(to, use) : add_ungoverned(to, use);
            if (processes.insert(use.pid).second) {
                add_process(to, use);
            }
        }
        for (const board::Counter &counter : status->activity.counters) {
            to.add("het_probe_total", "A counter of the BPF probe.",
                   {{"device", counter.device}, {"counter", counter.name}}, counter.value);
        }
        return std::move(to.all);
    }

private:
    mutable std::mutex mutex_; ///< protects the pointer, so that a scrape holds nothing up
    std::shared_ptr<const board::Status> status_ = std::make_shared<board::Status>();
};

} // namespace

struct Metrics::Server {
    explicit Server(std::uint16_t port) : exposer(fmt::format("127.0.0.1:{}", port)) {
        exposer.RegisterCollectable(latest);
    }

    std::shared_ptr<Latest> latest = std::make_shared<Latest>();
    prometheus::Exposer exposer;
};

Metrics::Metrics(std::uint16_t port) : port_(port) {
    try {
        server_ = std::make_unique<Server>(port);
    } catch (const std::exception &) {
        throw core::Error(EADDRINUSE, "metrics.port: can't listen on 127.0.0.1:{}", port);
    }
}

Metrics::~Metrics() = default;

void Metrics::publish(board::Status status) { server_->latest->set(std::move(status)); }

} // namespace het::schedd
