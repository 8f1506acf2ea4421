# SPDX-License-Identifier: MIT
add_library(het_opencl_c STATIC
  constant.cpp contract.cpp entry.cpp macros.cpp preprocessor.cpp signature.cpp slicing.cpp
  tokens.cpp types.cpp unit.cpp)
target_link_libraries(het_opencl_c PUBLIC het_base)

# Lets the target's sources say `#include "FILE.inc"` for a file's text as a string literal.
function(het_embed target)
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()
