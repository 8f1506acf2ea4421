// SPDX-License-Identifier: MIT
#pragma once

#include "unit/devd/fake_guest.hpp"

namespace het::devd {

using Script = std::vector<std::vector<std::byte>>;

/// Applies a fuzzer's input to a session that is right, so that the first input already reaches
/// every operation. Each four bytes are an edit: what to do, to which step, where, and with what.
inline Script damaged(Script script, std::span<const std::uint8_t> input) {
    constexpr std::size_t most_steps = 64;
    for (; input.size() >= 4; input = input.subspan(4)) {
        auto &step = script[input[1] % script.size()];
        const std::size_t at = (input[2] + (std::size_t{input[0]} / 8 * 256)) % (step.size() + 1);
        const auto value = static_cast<std::byte>(input[3]);
        switch (input[0] % 8) {
        case 0:
            step.resize(at);
            break;
        case 1:
            step.insert(step.end(), input[2], value);
            break;
        case 2:
            if (script.size() < most_steps) {
                script.insert(script.begin() + input[2] % std::ssize(script), std::vector(step));
            }
            break;
        case 3: // large and negative numbers
            std::ranges::fill(
                std::span(step).subspan(at).first(std::min(8 - at % 8, step.size() - at)), value);
            break;
        default:
            if (at < step.size()) {
                step[at] = value;
            }
        }
    }
    return script;
}

} // namespace het::devd
