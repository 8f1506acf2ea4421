// SPDX-License-Identifier: MIT
#include "document/document.hpp"
#include "model/platform.hpp"

using namespace het::core::document;
using namespace het::core::model;

void het_platform_load(const std::string &file, Platform &platform) {
    platform = parse_platform(read_file(file, max_toml_bytes), file);
}
