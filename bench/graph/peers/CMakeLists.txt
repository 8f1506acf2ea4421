# SPDX-License-Identifier: MIT
# One program for each task runtime, which het-bench finds beside itself.
add_library(het_peer_main OBJECT main.cpp)
function(het_peer name library)
  add_executable(het-peer-${name} ${name}.cpp)
  target_link_libraries(het-peer-${name} PRIVATE het_peer_main ${library} Threads::Threads)
  add_dependencies(het-bench het-peer-${name})
endfunction()

het_peer(het het)

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  het_peer(openmp OpenMP::OpenMP_CXX)
endif()

# The globs are checked at each build, so a package that comes or goes later is noticed.
pkg_get_variable(pc_path pkg-config pc_path)
string(REPLACE ":" ";" pc_path "$ENV{PKG_CONFIG_PATH}:${pc_path}")
list(FILTER pc_path INCLUDE REGEX .)
function(het_packaged_peer name package)
  list(TRANSFORM pc_path APPEND /${package}.pc OUTPUT_VARIABLE candidates)
  file(GLOB installed CONFIGURE_DEPENDS ${candidates})
  if(installed)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${package})
  endif()
  if(TARGET PkgConfig::${name})
    het_peer(${name} PkgConfig::${name})
  endif()
endfunction()
het_packaged_peer(starpu starpu-1.3)
het_packaged_peer(tbb tbb)
