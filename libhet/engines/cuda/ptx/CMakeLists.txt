# SPDX-License-Identifier: MIT

# From a kernel's PTX to what one work-item does. It needs nothing of CUDA.
add_library(het_ptx STATIC analysis.cpp decode.cpp evaluate.cpp flow.cpp parse.cpp walk.cpp)
target_link_libraries(het_ptx PUBLIC het_base)
