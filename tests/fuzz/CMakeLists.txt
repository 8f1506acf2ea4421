# SPDX-License-Identifier: MIT
# The libFuzzer targets, in build/fuzz. Only het-devd's own code is instrumented.
get_target_property(sources het_devd SOURCES)
list(FILTER sources EXCLUDE REGEX "^local/|listener|confine|serve")
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/devd/)

add_library(het_devd_fuzzed OBJECT EXCLUDE_FROM_ALL ${sources})
add_custom_target(fuzzers)
foreach(name commands vhost)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE het_devd_fuzzed)
  add_dependencies(${name}_fuzzer het_plugins)
  add_dependencies(fuzzers ${name}_fuzzer)
endforeach()

set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
target_compile_options(het_devd_fuzzed PUBLIC ${sanitize} -O0 -gdwarf-4 -Wno-missing-designated-field-initializers
  -Wno-unknown-warning-option)
target_link_options(het_devd_fuzzed PUBLIC ${sanitize})
target_include_directories(het_devd_fuzzed PUBLIC $<TARGET_PROPERTY:het_devd,INCLUDE_DIRECTORIES> ..)
target_compile_definitions(het_devd_fuzzed PUBLIC $<TARGET_PROPERTY:het_devd,COMPILE_DEFINITIONS>)
target_link_libraries(het_devd_fuzzed PUBLIC het_core)
set_target_properties(het_devd_fuzzed commands_fuzzer vhost_fuzzer PROPERTIES
  CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with-clang
  CXX_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/with-clang
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
file(CREATE_LINK ../lib/het ${PROJECT_BINARY_DIR}/fuzz/het SYMBOLIC)
