// SPDX-License-Identifier: MIT
#include "engines/opencl/device.hpp"
#include "source/archive.hpp"
#include "source/helper.hpp"

#include <map>
#include <mutex>

namespace het::core::opencl {
namespace {

/// Each driver is asked once in a process.
std::vector<ListedDevice> listed_by(const std::string &driver, const EngineOptions &options) {
    static std::mutex mutex;
    static auto &replies = *new std::map<std::string, std::string>; // a context may outlive main()
    const std::scoped_lock lock(mutex);
    if (!replies.contains(driver)) {
        replies.emplace(driver,
                        source::run_helper(options.plugin_dir / "het-opencl-devices", driver));
    }
    return source::decode<std::vector<ListedDevice>>(replies[driver]);
}

} // namespace
} // namespace het::core::opencl

void het_engine_discover(const het::core::EngineOptions &options, het::core::Devices &devices) {
    using namespace het::core::opencl;
    const std::size_t before = devices.size();
    std::exception_ptr failure;
    for (const std::string &driver : installed_drivers()) {
        try {
            for (const ListedDevice &listed : listed_by(driver, options)) {
                devices.push_back(make_device(listed, options));
            }
        } catch (const het::core::Error &) {
            failure = std::current_exception();
        }
    }
    // One broken driver mustn't hide the devices of the others.
    if (failure && devices.size() == before) {
        std::rethrow_exception(failure);
    }
}
