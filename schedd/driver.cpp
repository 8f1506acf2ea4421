// SPDX-License-Identifier: MIT
#include "driver.hpp"

#include "base/descriptor.hpp"
#include "base/sysfs.hpp"
#include "log.hpp"

#include <het_accel.h>
#include <xf86drm.h>

namespace het::schedd {
namespace {

void set_on(const std::filesystem::path &path, drm_het_set_share share) {
    const core::Descriptor node(path, O_RDWR);
    const core::Owned<drmVersion *, drmFreeVersion> version(drmGetVersion(node.get()));
    if (version && version->name != nullptr &&
        std::string_view(version->name) == DRM_HET_DRIVER_NAME &&
        drmIoctl(node.get(), DRM_IOCTL_HET_SET_SHARE, &share) != 0 && errno != ESRCH) {
        throw core::file_error("set a share on", path);
    }
}

} // namespace

void set_driver_share(pid_t process, const core::policy::Terms &terms) {
    static constexpr std::array priorities{DRM_HET_PRIORITY_HIGH, DRM_HET_PRIORITY_NORMAL,
                                           DRM_HET_PRIORITY_LOW};
    static bool said = false;
    for (const auto &path : core::entries_of("/dev/accel")) {
        try {
            set_on(path, {.pid = process,
                          .priority = priorities.at(rank_of(terms.priority)),
                          .weight = terms.weight});
        } catch (const core::Error &error) {
            if (!std::exchange(said, true)) {
                log(Level::warning,
                    fmt::format("het.ko won't enforce classes and weights: {}", error.what()));
            }
        }
    }
}

} // namespace het::schedd
