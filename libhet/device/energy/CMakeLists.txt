# SPDX-License-Identifier: MIT
add_library(het_energy STATIC kernel_model.cpp meter.cpp nvml.cpp rapl.cpp)
target_link_libraries(het_energy PUBLIC het_base PRIVATE ${CMAKE_DL_LIBS})

het_plugin(config file.cpp)
target_link_libraries(het-config PRIVATE het_config)
