// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"

#include <cerrno>
#include <system_error>

namespace het::devd {

using core::Descriptor;

/// Returns a system call's result, or throws its errno.
template <class T> T checked(T result, const char *what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return result;
}

} // namespace het::devd
