# SPDX-License-Identifier: MIT
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

file(READ kernels.cl source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels.cl)
file(CONFIGURE OUTPUT kernels.inc CONTENT "R\"cl(@source@)cl\"\n" @ONLY)

add_executable(het-gpt2 dots.cpp files.cpp generator.cpp kernels.cpp main.cpp model.cpp tokenizer.cpp)
# Highway has it include itself for each instruction set.
set_source_files_properties(dots.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(het-gpt2 PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(het-gpt2 PRIVATE het CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  PkgConfig::hwy PkgConfig::pcre2)
