# SPDX-License-Identifier: MIT
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

add_custom_command(OUTPUT driver.skel.h
  COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Werror -I${PROJECT_SOURCE_DIR}/uapi
    -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -c ${CMAKE_CURRENT_SOURCE_DIR}/driver.bpf.c -o driver.debug.o
  # Linking keeps the BTF and drops the DWARF.
  COMMAND ${BPFTOOL} gen object driver.bpf.o driver.debug.o
  COMMAND ${BPFTOOL} gen skeleton driver.bpf.o name het_driver > driver.skel.h
  DEPENDS driver.bpf.c counters.h ${PROJECT_SOURCE_DIR}/uapi/het_device.h)

add_library(het_probe STATIC probe.cpp driver.skel.h)
target_include_directories(het_probe INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(het_probe SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(het_probe PRIVATE PkgConfig::libbpf)
