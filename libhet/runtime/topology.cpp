// SPDX-License-Identifier: MIT
#include "runtime/topology.hpp"

#include "base/text.hpp"
#include "policy/cost.hpp"

#include <fmt/format.h>

#include <ranges>

namespace het::core {
namespace {

policy::DeviceProfile nominal_profile(const DeviceInfo &info, bool discrete) {
    constexpr double lanes_per_multiprocessor = 512;
    const bool cpu = info.kind == HET_DEVICE_CPU;
    return {.flops = info.nominal_flops,
            .bytes_per_s = info.nominal_bytes_per_s,
            .lanes = info.units * (cpu ? 1 : lanes_per_multiprocessor),
            .start = info.nominal_start,
            .dispatch = Seconds(discrete ? 1e-5 : 1e-6),
            .least_run = Seconds(discrete ? 5e-6 : 2e-7)};
}

} // namespace

policy::Prediction Route::copy_time(policy::Direction direction, bool pinned, std::uint64_t bytes) {
    const auto kind = policy::link_kind(direction, pinned);
    return histories[kind].predict(static_cast<double>(bytes), profile.link_prior(kind));
}

Processor &Topology::processor_for(const DeviceInfo &info) {
    for (Processor &processor : processors_) {
        if (processor.routes.front()->info().uuid == info.uuid) {
            return processor;
        }
    }
    // "accelN" is kept for the driver's nodes, whose numbers the kernel gives out.
    static constexpr std::array stems{"cpu", "gpu", "dev"};
    std::string name = info.name;
    for (unsigned number = 0; name.empty() || find(name) != nullptr; ++number) {
        name = fmt::format("{}{}", stems.at(info.kind), number);
    }
    Processor &processor = processors_.emplace_back();
    processor.name = std::move(name);
    processor.index = processors_.size() - 1;
    processor.target = {runtime_, &processor};
    processor.energy = policy::default_energy(info.kind, info.units);
    return processor;
}

void Topology::add(std::unique_ptr<Device> device) {
    auto *const discrete = dynamic_cast<DiscreteDevice *>(device.get());
    const DeviceInfo &info = device->info();
    if (discrete != nullptr && owners_.size() == max_memories) {
        throw Error(E2BIG,
                    "{} is left out: a context has at most {} devices with a memory of their own",
                    info.description, max_memories - 1);
    }
    Processor &processor = processor_for(info);
    Route &route = routes_.emplace_back();
    route.device = std::move(device);
    route.processor = &processor;
    route.target = {runtime_, &processor, &route};
    route.key =
        fmt::format("{}|{}|{}|{}|{:02x}{}", info.engine, info.description, info.driver, info.units,
                    fmt::join(info.uuid, ""), discrete != nullptr ? "|discrete" : "");
    route.profile = nominal_profile(info, discrete != nullptr);
    if (discrete != nullptr) {
        route.arena.id = static_cast<MemoryId>(owners_.size());
        route.arena.device = discrete;
        owners_.push_back(&route);
    }
    processor.routes.push_back(&route);
    append_item(processor.engines, info.engine, ",");
}

void Topology::learn(Knowledge &knowledge) {
    for (Route &route : routes_) {
        const auto entry = knowledge.extract(route.key);
        if (entry.empty()) {
            continue;
        }
        if (const auto &profile = entry.mapped().profile;
            profile && route.measuring == Stage::untouched) {
            route.profile = *profile;
            route.measuring = Stage::over;
        }
        for (const auto &[subject, history] : entry.mapped().histories) {
            route.histories[subject].inherit(history);
        }
    }
}

Knowledge Topology::take_news() {
    Knowledge news;
    for (Route &route : routes_) {
        for (auto &[subject, history] : route.histories) {
            if (std::ranges::any_of(history.classes() | std::views::values,
                                    &policy::History::SizeClass::changed)) {
                news[route.key].histories.emplace(subject, history);
                history.settle();
            }
        }
        if (news.contains(route.key) && route.profile.origin == HET_MEASURED) {
            news[route.key].profile = route.profile;
        }
    }
    return news;
}

void Topology::follow(const board::Snapshot &board) {
    for (Processor &processor : processors_) {
        const DeviceInfo &info = processor.routes.front()->info();
        const auto entry = board.devices.find(processor.name);
        const auto model = entry != board.devices.end() ? entry->second.energy : std::nullopt;
        processor.energy = model.value_or(policy::default_energy(info.kind, info.units));
    }
}

Target *Topology::find(std::string_view name) {
    for (Route &route : routes_) {
        const std::string &processor = route.processor->name;
        if (name == processor) {
            return &route.processor->target;
        }
        if (name == processor + '/' + route.info().engine ||
            (!name.empty() && name == route.info().name)) {
            return &route.target;
        }
    }
    return nullptr;
}

} // namespace het::core
