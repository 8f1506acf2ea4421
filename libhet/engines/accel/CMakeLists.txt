# SPDX-License-Identifier: MIT
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET GLOBAL libdrm)

het_plugin(accel copier.cpp device.cpp driver_queue.cpp memory.cpp node.cpp objects.cpp)
target_include_directories(het-accel PRIVATE ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het-accel PRIVATE het_source PkgConfig::libdrm)
