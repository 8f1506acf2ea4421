# SPDX-License-Identifier: MIT
add_library(fake-nvml MODULE fake_nvml.c)
set_target_properties(fake-nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

het_test(energy context_test.cpp cores_test.cpp fit_test.cpp sources_test.cpp
  ${PROJECT_SOURCE_DIR}/libhet/engines/cpu/layout.cpp)
target_link_libraries(energy_test PRIVATE het_test_support PkgConfig::hwloc)
target_compile_definitions(energy_test PRIVATE FAKE_NVML="$<TARGET_FILE:fake-nvml>")
add_dependencies(energy_test fake-nvml)
