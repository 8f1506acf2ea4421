# SPDX-License-Identifier: MIT
add_library(het_model STATIC platform.cpp timing.cpp)
target_link_libraries(het_model PUBLIC het_policy)

add_library(het_model_files STATIC device_file.cpp platform_file.cpp)
target_link_libraries(het_model_files PUBLIC het_document het_model)

het_plugin(platform plugin.cpp)
target_link_libraries(het-platform PRIVATE het_model_files)
