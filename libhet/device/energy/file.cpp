// SPDX-License-Identifier: MIT
#include "device/energy/file.hpp"

#include "sharing/config.hpp"

void het_config_load(const std::string &file, het::core::board::Snapshot &snapshot) {
    const het::core::board::Snapshot &loaded = het::core::board::load_config(file);
    snapshot = loaded;
}
