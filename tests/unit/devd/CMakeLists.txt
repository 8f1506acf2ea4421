# SPDX-License-Identifier: MIT
het_test(devd commands_test.cpp transport_test.cpp)
target_link_libraries(devd_test PRIVATE het_devd)
add_dependencies(devd_test het_plugins)
