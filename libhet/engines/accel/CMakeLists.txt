# SPDX-License-Identifier: MIT
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm)

het_plugin(accel copier.cpp device.cpp lane.cpp node.cpp)
target_include_directories(het-accel PRIVATE ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het-accel PRIVATE PkgConfig::libdrm)
