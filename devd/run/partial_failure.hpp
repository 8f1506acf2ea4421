// SPDX-License-Identifier: MIT
#pragma once

#include "hal/refusal.hpp"

namespace het::devd {

/// For an error after a launch may have changed memory. Some errnos tell a client that nothing has
/// changed, so those become EIO.
inline core::Error as_partial_failure(const core::Error &error) {
    return core::means_refusal(error.code()) ? core::Error(EIO, "{}", error.what()) : error;
}

} // namespace het::devd
