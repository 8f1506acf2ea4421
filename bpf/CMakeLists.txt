# SPDX-License-Identifier: MIT
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# libbpf's headers describe the registers of the machine that they are told of.
string(REGEX REPLACE "^x86_64$" x86 arch ${CMAKE_SYSTEM_PROCESSOR})
string(REGEX REPLACE "^aarch64$" arm64 arch ${arch})
file(GLOB contracts ${PROJECT_SOURCE_DIR}/uapi/*.h)
foreach(name driver library)
  add_custom_command(OUTPUT ${name}.skel.h
    COMMAND ${BPF_CLANG} -target bpf -D__TARGET_ARCH_${arch} -D__${CMAKE_SYSTEM_PROCESSOR}__ -O2 -g -Wall -Werror
      -I${PROJECT_SOURCE_DIR}/uapi -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${name}.debug.o
    # Linking keeps the BTF and drops the DWARF.
    COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.debug.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name het_${name} > ${name}.skel.h
    DEPENDS ${name}.bpf.c common.bpf.h maps.h ${contracts})
endforeach()

add_library(het_probe STATIC probe.cpp driver.skel.h library.skel.h)
target_include_directories(het_probe PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/uapi)
target_include_directories(het_probe SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(het_probe PRIVATE PkgConfig::libbpf)
