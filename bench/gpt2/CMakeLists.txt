# SPDX-License-Identifier: MIT
target_sources(het-bench PRIVATE gpt2.cpp)
add_dependencies(het-bench het-gpt2)
configure_file(peer.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/het-peer-pytorch.py COPYONLY)
