# SPDX-License-Identifier: MIT

# What the library, its plug-ins and the daemons all share.
add_library(het_base STATIC base/error.cpp)
target_include_directories(het_base PUBLIC . include)
target_link_libraries(het_base PUBLIC fmt::fmt Threads::Threads)

# An engine or kernel library that libhet loads on demand, as het/het-NAME.so beside itself.
add_custom_target(het_plugins)
function(het_plugin name)
  add_library(het-${name} MODULE ${ARGN})
  set_target_properties(het-${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/het)
  target_link_libraries(het-${name} PRIVATE het_base)
  target_link_options(het-${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
  add_dependencies(het_plugins het-${name})
endfunction()

add_subdirectory(board)
add_subdirectory(opencl_c)
add_subdirectory(engines/opencl)
add_subdirectory(engines/accel)
if(CUDAToolkit_FOUND)
  add_subdirectory(engines/cuda)
endif()
