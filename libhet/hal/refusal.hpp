// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

namespace het::core {

/// A launch has failed before the device did any of it, so its job can still run elsewhere.
struct LaunchRefused : Error {
    explicit LaunchRefused(const Error &error) : Error(error) {}
};

/// Throws a launch's error: as LaunchRefused if the device has done none of it and isn't lost.
[[noreturn]] inline void fail_launch(const Error &error, bool started) {
    if (started || error.code() == ENODEV) {
        throw Error(error);
    }
    throw LaunchRefused(error);
}

/// Whether an accel device's launch that fails with this errno has changed nothing.
constexpr bool means_refusal(int code) {
    return code == EINVAL || code == E2BIG || code == ENOEXEC || code == ENOMEM;
}

} // namespace het::core
