# SPDX-License-Identifier: MIT

# What the library, its plug-ins and the daemons all share.
add_library(het_base STATIC base/affinity.cpp base/error.cpp base/numa.cpp base/numa_map.cpp base/reduction.cpp
  base/recycler.cpp base/save.cpp base/section.cpp engines/access_check.cpp)
target_include_directories(het_base PUBLIC . include)
target_link_libraries(het_base PUBLIC fmt::fmt Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

# An engine or kernel library that libhet loads on demand, as het/het-NAME.so beside itself.
add_custom_target(het_plugins)
function(het_plugin name)
  add_library(het-${name} MODULE ${ARGN})
  set_target_properties(het-${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/het)
  target_link_libraries(het-${name} PRIVATE het_base)
  target_link_options(het-${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
  add_dependencies(het_plugins het-${name})
  install(TARGETS het-${name} DESTINATION lib/het)
endfunction()

# The decisions, which the simulator links too.
add_library(het_policy STATIC policy/cost.cpp policy/heft.cpp policy/history.cpp
  policy/list_schedule.cpp policy/power_fit.cpp policy/power_split.cpp policy/refine.cpp
  policy/sharing.cpp policy/split.cpp
  sched/choices.cpp sched/scheduler.cpp sched/splitter.cpp)
target_compile_options(het_policy PRIVATE -fno-semantic-interposition)
if(HET_SANITIZE)
  target_compile_options(het_policy PRIVATE -O1) # its tests plan large graphs
endif()
target_link_libraries(het_policy PUBLIC het_base)

add_library(het_analysis STATIC analysis/affine.cpp analysis/arithmetic.cpp analysis/conditions.cpp
  analysis/constraints.cpp analysis/coverage.cpp analysis/evaluator.cpp analysis/infer.cpp
  analysis/loops.cpp analysis/reach.cpp)
target_compile_options(het_analysis PRIVATE -fno-semantic-interposition)
target_link_libraries(het_analysis PUBLIC het_base)

pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
file(GLOB layers CONFIGURE_DEPENDS api/*.cpp context/*.cpp device/*.cpp device/store/*.cpp exec/*.cpp
  graph/*.cpp memory/*.cpp observe/*.cpp replay/*.cpp)
add_library(het_core STATIC ${layers}
  base/fork.cpp base/paths.cpp base/work_queue.cpp hal/variants.cpp
  engines/cpu/cores.cpp engines/cpu/device.cpp engines/cpu/native.cpp engines/cpu/pool.cpp
  engines/cpu/code.cpp engines/cpu/partitioner.cpp engines/cpu/source.cpp
  engines/cpu/pools.cpp engines/cpu/team.cpp model/simulated_device.cpp model/simulated_work.cpp
  sharing/lease_client.cpp sharing/lease_gate.cpp sharing/usage_probe.cpp)
target_compile_definitions(het_core PRIVATE HET_VERSION="${PROJECT_VERSION}")
target_include_directories(het_core PRIVATE ${PROJECT_SOURCE_DIR}/uapi)
target_compile_options(het_core PRIVATE -fno-semantic-interposition)
target_link_libraries(het_core PUBLIC het_analysis het_base het_board het_energy het_model het_policy
  het_source het_tiers het_trace
  PRIVATE PkgConfig::sqlite PkgConfig::xxhash ${CMAKE_DL_LIBS})

add_library(het SHARED $<TARGET_OBJECTS:het_core>)
add_library(het::het ALIAS het)
target_include_directories(het INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(het INTERFACE cxx_std_20)
target_link_libraries(het PRIVATE het_core)
target_link_options(het PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libhet.map LINKER:-z,defs)
set_target_properties(het PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libhet.map)
add_dependencies(het het_plugins)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(het-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(het.pc.in het.pc @ONLY)
install(TARGETS het EXPORT het DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/het DESTINATION include)
install(EXPORT het NAMESPACE het:: FILE het-config.cmake DESTINATION lib/cmake/het)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/het-config-version.cmake DESTINATION lib/cmake/het)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/het.pc DESTINATION lib/pkgconfig)

pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.5)
het_plugin(hwloc engines/cpu/layout.cpp)
target_link_libraries(het-hwloc PRIVATE PkgConfig::hwloc)

add_subdirectory(kernels/cpu)
add_subdirectory(document)
add_subdirectory(sharing)
add_subdirectory(device/energy)
add_subdirectory(memory/tiers)
add_subdirectory(observe/trace)
add_subdirectory(model)
add_subdirectory(source)
add_subdirectory(kernels/portable)
add_subdirectory(engines/opencl)
add_subdirectory(engines/accel)
if(CUDAToolkit_FOUND)
  add_subdirectory(engines/cuda)
endif()
