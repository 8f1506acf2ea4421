# SPDX-License-Identifier: MIT
add_library(het_opencl_c STATIC
  constant.cpp entry.cpp macros.cpp preprocessor.cpp signature.cpp tokens.cpp types.cpp unit.cpp)
target_link_libraries(het_opencl_c PUBLIC het_base)
