# SPDX-License-Identifier: MIT
het_test(devd THREADS commands_test.cpp gpu_test.cpp launches_test.cpp transport_test.cpp
  workers_test.cpp)
target_link_libraries(devd_test PRIVATE het_devd)
target_compile_definitions(devd_test PRIVATE HET_DEVD="$<TARGET_FILE:het-devd>"
  HET_PLATFORMS="${PROJECT_SOURCE_DIR}/tools/sim/platforms")
add_dependencies(devd_test het-devd)
