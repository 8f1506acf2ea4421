# SPDX-License-Identifier: MIT
# het as an OpenCL platform. It uses only libhet's public C interface.
set(folder lib/het/opencl)
add_library(het-icd MODULE binary.cpp callback_thread.cpp command.cpp context.cpp device.cpp
  device_jobs.cpp event_graph.cpp host_hazards.cpp host_jobs.cpp kernel.cpp machine.cpp memory.cpp
  object.cpp process.cpp program.cpp queue.cpp region.cpp api/context.cpp api/dispatch.cpp api/event.cpp
  api/kernel.cpp api/memory.cpp api/platform.cpp api/program.cpp api/queue.cpp api/transfer.cpp
  api/unsupported.cpp)
set_target_properties(het-icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
  INSTALL_RPATH $ORIGIN/../.. LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/icd.map)
target_include_directories(het-icd PRIVATE .)
# The loader's table has the entries of all versions.
target_compile_definitions(het-icd PRIVATE CL_TARGET_OPENCL_VERSION=300
  CL_USE_DEPRECATED_OPENCL_1_1_APIS)
target_link_libraries(het-icd PRIVATE het PkgConfig::xxhash Threads::Threads)
target_link_options(het-icd PRIVATE LINKER:-z,defs LINKER:-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/icd.map)
add_dependencies(het_cli het-icd)

# `het exec --opencl` gives this folder to the ICD loader, and puts it on the library path.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${folder}/het.icd CONTENT "libhet-icd.so\n")
install(TARGETS het-icd DESTINATION ${folder})
install(FILES ${PROJECT_BINARY_DIR}/${folder}/het.icd DESTINATION ${folder})
