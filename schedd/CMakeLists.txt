# SPDX-License-Identifier: MIT
add_library(het_schedd STATIC daemon.cpp log.cpp monitor.cpp)
target_link_libraries(het_schedd PUBLIC het_board het_config het_probe)

pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf)
target_link_libraries(het_schedd PRIVATE PkgConfig::libbpf)

find_package(CLI11 REQUIRED)
add_executable(het-schedd main.cpp)
target_compile_definitions(het-schedd PRIVATE HET_VERSION="${PROJECT_VERSION}")
target_link_libraries(het-schedd PRIVATE het_schedd CLI11::CLI11)
