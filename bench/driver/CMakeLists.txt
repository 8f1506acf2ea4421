# SPDX-License-Identifier: MIT
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)

add_executable(het-bench-guest guest.cpp queue.cpp ../harness.cpp)
target_include_directories(het-bench-guest PRIVATE .. ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het-bench-guest PRIVATE het fmt::fmt PkgConfig::libdrm PkgConfig::liburing)

target_sources(het-bench PRIVATE driver.cpp guest_run.cpp)
add_dependencies(het-bench het-bench-guest het-devd het_cli)
