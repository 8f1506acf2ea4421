// SPDX-License-Identifier: MIT
#pragma once

#include "engines/refusal.hpp"

namespace het::devd {

/// Calls `body`, before or during which a launch may have changed memory. Some errnos tell a client
/// that nothing has changed, so those become EIO, unless they come as LaunchRefused.
auto after_start(const auto &body) {
    try {
        return body();
    } catch (const core::LaunchRefused &) {
        throw;
    } catch (const core::Error &error) {
        if (core::means_refusal(error.code())) {
            throw core::Error(EIO, "{}", error.what());
        }
        throw;
    }
}

} // namespace het::devd
