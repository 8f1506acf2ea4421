// SPDX-License-Identifier: MIT
// The engine's performance states, power and heat.
#include "engine/engine.hpp"

namespace het::sim {

std::uint8_t Engine::allowed_state(const Execution &execution) const {
    const model::Device &device = platform_.devices[execution.device];
    const std::size_t level =
        device.zone ? std::min(heat_[*device.zone].level(), device.fastest()) : 0;
    return static_cast<std::uint8_t>(
        std::min<std::size_t>(execution.state, device.fastest() - level));
}

Seconds Engine::time_in(const Execution &execution, std::size_t state) const {
    const auto &states = platform_.devices[execution.device].energy.states;
    return execution.timing.total(states[state].capacity / states.back().capacity);
}

Watts Engine::power_of(const Execution &execution) const {
    const policy::EnergyModel &model = platform_.devices[execution.device].energy;
    const double most = (model.states.back().power - model.idle).value;
    return execution.timing.added *
           (most > 0 ? (model.states[execution.running_state].power - model.idle).value / most : 1);
}

void Engine::account_power(Execution &execution, bool on) {
    const auto zone = platform_.devices[execution.device].zone;
    if (on) {
        execution.running_state = allowed_state(execution);
        execution.since = now();
    } else {
        timeline_.run.device_joules[execution.device] +=
            power_of(execution) * (now() - execution.since);
    }
    if (zone) {
        heat_[*zone].draw(now(), power_of(execution) * (on ? 1 : -1));
    }
    if (zone && execution.running_state != execution.state) {
        timeline_.run.spans[execution.span].slowed_by = {Limit::heat, static_cast<Id>(*zone)};
    }
}

void Engine::govern(Id zone) {
    if (heat_[zone].poll(now())) {
        for (const Flows::Flow &flow : timeline_.flows.active()) {
            if (timeline_.run.spans[flow.span].copy) {
                continue;
            }
            Execution &execution = executions_[flow.owner];
            const Seconds before = time_in(execution, execution.running_state);
            if (allowed_state(execution) != execution.running_state && before > Seconds{}) {
                account_power(execution, false);
                account_power(execution, true);
                timeline_.flows.stretch(now(), flow.span,
                                        time_in(execution, execution.running_state) / before);
            }
        }
    }
    timeline_.set(heat_[zone].next_poll(now()), Timeline::Timer::governor, zone);
}

} // namespace het::sim
