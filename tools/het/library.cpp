// SPDX-License-Identifier: MIT
#include "library.hpp"

#include "commands.hpp"

#include <cstdio>

namespace het::cli {

int check(int result) {
    switch (-result) {
    case EINVAL:
    case ENOENT:
    case ENOEXEC:
    case ENOTSUP:
    case E2BIG:
    case EOVERFLOW:
        throw Error(-result, "{}", het_last_error());
    default:
        if (result < 0) {
            throw WorkFailed(het_last_error());
        }
        return result;
    }
}

void Release::operator()(het_context *context) const {
    while (const char *warning = het_context_warning(context)) {
        std::fputs(fmt::format("het: warning: {}\n", warning).c_str(), stderr);
    }
    het_context_release(context);
}

std::vector<het_device *> list_devices(het_context *context) {
    std::vector<het_device *> devices(check(het_device_list(context, nullptr, 0)));
    check(het_device_list(context, devices.data(), devices.size()));
    return devices;
}

} // namespace het::cli
