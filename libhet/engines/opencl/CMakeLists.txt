# SPDX-License-Identifier: MIT
find_package(OpenCL REQUIRED)

add_library(het_opencl STATIC
  api.cpp command.cpp context.cpp device.cpp dialect.cpp program.cpp routine.cpp)
target_compile_definitions(het_opencl PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(het_opencl PUBLIC het_portable OpenCL::OpenCL)

het_plugin(opencl discover.cpp)
target_link_libraries(het-opencl PRIVATE het_opencl PkgConfig::xxhash)
# Drivers leave threads and signal handlers behind, so the loader must outlive a dlclose().
target_link_options(het-opencl PRIVATE LINKER:-z,nodelete)
