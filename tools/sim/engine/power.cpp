// SPDX-License-Identifier: MIT
// The engine's performance states, power and heat.
#include "engine/engine.hpp"

namespace het::sim {

std::uint8_t Engine::allowed_state(const Piece &piece) const {
    const model::Device &device = platform_.devices[piece.device];
    const std::size_t level =
        device.zone ? std::min(heat_[*device.zone].level(), device.fastest()) : 0;
    return static_cast<std::uint8_t>(std::min<std::size_t>(piece.state, device.fastest() - level));
}

Seconds Engine::time_in(const Piece &piece, std::size_t state) const {
    const auto &states = platform_.devices[piece.device].energy.states;
    return piece.timing.total(states[state].capacity / states.back().capacity);
}

Watts Engine::power_of(const Piece &piece) const {
    const policy::EnergyModel &model = platform_.devices[piece.device].energy;
    const double most = (model.states.back().power - model.idle).value;
    return piece.timing.added *
           (most > 0 ? (model.states[piece.running_state].power - model.idle).value / most : 1);
}

void Engine::draw(Piece &piece, bool on) {
    const auto zone = platform_.devices[piece.device].zone;
    if (on) {
        piece.running_state = allowed_state(piece);
        piece.since = now();
    } else {
        timeline_.run.device_joules[piece.device] += power_of(piece) * (now() - piece.since);
    }
    if (zone) {
        heat_[*zone].draw(now(), power_of(piece) * (on ? 1 : -1));
    }
    if (zone && piece.running_state != piece.state) {
        timeline_.run.spans[piece.span].slowed_by = {Limit::heat, static_cast<Id>(*zone)};
    }
}

void Engine::govern(Id zone) {
    if (heat_[zone].look(now())) {
        for (const Flows::Flow &flow : timeline_.flows.active()) {
            if (timeline_.run.spans[flow.span].copy) {
                continue;
            }
            Piece &piece = pieces_[flow.owner];
            const Seconds before = time_in(piece, piece.running_state);
            if (allowed_state(piece) != piece.running_state && before > Seconds{}) {
                draw(piece, false);
                draw(piece, true);
                timeline_.flows.stretch(now(), flow.span,
                                        time_in(piece, piece.running_state) / before);
            }
        }
    }
    timeline_.set(heat_[zone].next_look(now()), Timeline::Timer::governor, zone);
}

} // namespace het::sim
