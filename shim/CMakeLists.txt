# SPDX-License-Identifier: MIT
# The stand-in for libcuda.so.1. Building it needs no CUDA.

# It is linked against this empty library. At run time, `het exec` gives that name to the driver.
file(CONFIGURE OUTPUT empty.c CONTENT "")
add_library(het-real-cuda SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(het-real-cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# It is loaded into programs that may bring their own fmt and C++ library, so it contains both. For
# that reason it compiles libhet's sources instead of linking their libraries.
set(from_libhet base/affinity.cpp base/error.cpp base/fork.cpp base/numa.cpp base/numa_map.cpp
  sharing/layout.cpp sharing/lease_client.cpp sharing/lease_gate.cpp sharing/memory_ledger.cpp
  sharing/policy_overrides.cpp sharing/program.cpp sharing/session.cpp sharing/usage_probe.cpp)
list(TRANSFORM from_libhet PREPEND ${PROJECT_SOURCE_DIR}/libhet/)
add_library(het-cuda-shim MODULE allocations.cpp budget.cpp context_hooks.cpp driver.cpp durations.cpp
  event_pool.cpp gpu_memory.cpp launch_hooks.cpp memory_hooks.cpp pacer.cpp process.cpp reporter.cpp timeline.cpp
  ${from_libhet})
set_target_properties(het-cuda-shim PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/het SKIP_BUILD_RPATH ON
  INSTALL_RPATH_USE_LINK_PATH OFF LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/shim.map)
target_include_directories(het-cuda-shim PRIVATE ../libhet ../libhet/include ../uapi)
target_link_libraries(het-cuda-shim PRIVATE fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS}
  -Wl,--push-state,--no-as-needed het-real-cuda -Wl,--pop-state)
target_link_options(het-cuda-shim PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-Bsymbolic LINKER:-z,defs
  LINKER:-z,nodelete LINKER:-z,now)
if(NOT HET_SANITIZE)
  target_link_options(het-cuda-shim PRIVATE -static-libstdc++
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim.map)
endif()
add_dependencies(het_cli het-cuda-shim)
add_dependencies(het-schedd het-cuda-shim)
install(TARGETS het-cuda-shim DESTINATION lib/het)
