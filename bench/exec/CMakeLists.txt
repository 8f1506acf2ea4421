# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE alone.cpp exec.cpp requests.cpp tenant.cpp together.cpp)
add_dependencies(het-bench het_cli)
configure_file(tenant.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/het-exec-tenant.py COPYONLY)
