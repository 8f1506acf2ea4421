// SPDX-License-Identifier: MIT
#include "device/board_follower.hpp"

#include <optional>

namespace het::core {
namespace {

board::Identity identity_of(const Processor &processor) {
    const DeviceInfo &info = processor.backends.front()->info();
    board::Identity identity{board::to_name(processor.name), info.uuid, info.kind, 0, 1};
    if (info.uuid == Uuid{}) {
        identity.capacity = processor.cluster != nullptr ? processor.cluster->capacity : 1024;
        identity.units = info.units;
    } else if (std::getenv("CUDA_VISIBLE_DEVICES") != nullptr) {
        identity.name_is_local = 1;
    }
    return identity;
}

std::optional<board::layout::Profile> profile_of(const Processor &processor) {
    const DeviceBackend &backend = *processor.backends.front();
    if (backend.model.profile.origin != HET_MEASURED || backend.profile_is_the_boards) {
        return std::nullopt;
    }
    board::MachineProfile known{backend.model.profile};
    const PowerRecord &power = processor.power;
    if (power.from_kernel && power.from_kernel->states.size() <= board::max_states) {
        known.energy = power.from_kernel;
    } else if (power.fit) {
        known.energy = policy::model_of(*power.fit, processor.energy);
    }
    return board::layout::encode(board::hash_key(backend.key), known);
}

} // namespace

std::vector<LeaseClient::Processor> describe_processors(Topology &topology) {
    std::vector<LeaseClient::Processor> result;
    for (Processor &processor : topology.processors()) {
        result.push_back({&processor.gate, identity_of(processor), profile_of(processor)});
    }
    return result;
}

void BoardFollower::apply() {
    topology_.follow(reader_.snapshot());
    if (reader_.joined()) {
        leases_.start();
    }
}

bool BoardFollower::follow(Clock::time_point now) {
    if (reader_.refresh(now)) {
        apply();
    }
    return reader_.look_is_due(now);
}

void BoardFollower::look() {
    if (auto found = reader_.look(Clock::now())) {
        const Locked locked(lock_);
        if (reader_.refresh(Clock::now(), std::move(found))) {
            apply();
        }
    }
}

void BoardFollower::refresh() {
    if (const Locked locked(lock_); !follow(Clock::now())) {
        return;
    }
    look();
}

} // namespace het::core
