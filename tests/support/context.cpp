// SPDX-License-Identifier: MIT
#include "support/context.hpp"

#include "api/boundary.hpp"
#include "support/model_device.hpp"

#include <cstdlib>

namespace het::test {

Context make_context(const Rig &rig) {
    core::RuntimeOptions options{
        .engines = rig.engines, .cpu_threads = rig.cpu_threads, .store = rig.store};
    if (rig.device_memory_bytes != 0) {
        options.device_memory_bytes = rig.device_memory_bytes;
    }
    options.trace_dir = rig.trace_dir;
    options.checks_all = rig.checks_all;
    options.engine_options.share_host_memory = rig.share_host_memory;
    options.more_devices = [models = rig.models](core::Devices &devices) {
        for (const auto &model : models) {
            devices.push_back(
                make_model_device(model, static_cast<std::uint8_t>(devices.size() + 1)));
        }
    };
    return Context(new het_context{std::make_shared<core::Runtime>(std::move(options))});
}

Scratch::Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "het-test-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), name);
    }
    path_ = name;
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

} // namespace het::test
