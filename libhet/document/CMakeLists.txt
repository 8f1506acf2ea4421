# SPDX-License-Identifier: MIT
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus)
add_library(het_document STATIC document.cpp quantity.cpp toml.cpp)
target_link_libraries(het_document PUBLIC het_base PRIVATE PkgConfig::toml)
