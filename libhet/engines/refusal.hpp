// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

namespace het::core {

/// A launch has failed before the device did any of it, so its job can still run elsewhere.
struct LaunchRefused : Error {
    explicit LaunchRefused(const Error &error) : Error(error) {}
};

/// Calls `launch`. An error becomes LaunchRefused if `started()` is false and the device isn't
/// lost.
auto refuse_unless(const auto &started, const auto &launch) {
    try {
        return launch();
    } catch (const LaunchRefused &refusal) {
        if (started()) {
            throw Error(refusal); // only a later step was refused
        }
        throw;
    } catch (const Error &error) {
        if (!started() && error.code() != ENODEV) {
            throw LaunchRefused(error);
        }
        throw;
    }
}

/// Whether an accel device's launch that fails with this errno has changed nothing.
constexpr bool means_refusal(int code) {
    return code == EINVAL || code == E2BIG || code == ENOEXEC || code == ENOMEM;
}

} // namespace het::core
