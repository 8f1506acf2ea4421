# SPDX-License-Identifier: MIT
add_executable(example-saxpy saxpy.cpp)
target_link_libraries(example-saxpy PRIVATE het)
