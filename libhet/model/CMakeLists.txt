# SPDX-License-Identifier: MIT
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)

add_library(het_model STATIC platform.cpp timing.cpp)
target_link_libraries(het_model PUBLIC het_policy)

add_library(het_model_files STATIC device_file.cpp document.cpp platform_file.cpp quantity.cpp toml.cpp)
target_link_libraries(het_model_files PUBLIC het_model PRIVATE PkgConfig::toml)

het_plugin(platform plugin.cpp)
target_link_libraries(het-platform PRIVATE het_model_files)
