# SPDX-License-Identifier: MIT
add_library(het_schedd STATIC accel_nodes.cpp client.cpp credentials.cpp daemon.cpp device.cpp server.cpp driver.cpp
  frequencies.cpp log.cpp machine.cpp metrics.cpp monitor.cpp processes.cpp programs.cpp sensors.cpp
  tenant.cpp tenants.cpp)
target_link_libraries(het_schedd PUBLIC het_board het_config het_energy het_policy het_probe)

pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
target_include_directories(het_schedd PRIVATE ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het_schedd PRIVATE PkgConfig::libbpf PkgConfig::libdrm PkgConfig::prometheus)

find_package(CLI11 REQUIRED)
# It links libhet to find the file for its probes. The tests have libhet's objects instead.
add_executable(het-schedd main.cpp)
target_compile_definitions(het-schedd PRIVATE HET_VERSION="${PROJECT_VERSION}")
target_link_libraries(het-schedd PRIVATE het_schedd het CLI11::CLI11)
