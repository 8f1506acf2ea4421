# SPDX-License-Identifier: MIT
find_package(OpenCL REQUIRED)

add_library(het_opencl STATIC
  api.cpp command.cpp context.cpp device.cpp driver.cpp program.cpp compiled_kernel.cpp)
target_compile_definitions(het_opencl PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(het_opencl PUBLIC het_portable OpenCL::OpenCL)

het_plugin(opencl discover.cpp)
target_link_libraries(het-opencl PRIVATE het_opencl)
# Drivers leave threads and signal handlers behind, so the loader must outlive a dlclose().
target_link_options(het-opencl PRIVATE LINKER:-z,nodelete)

add_executable(het-opencl-devices list_devices.cpp)
target_link_libraries(het-opencl-devices PRIVATE het_opencl PkgConfig::xxhash)
set_target_properties(het-opencl-devices PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/het)
add_dependencies(het_plugins het-opencl-devices)
install(TARGETS het-opencl-devices DESTINATION lib/het)
