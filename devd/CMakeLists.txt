# SPDX-License-Identifier: MIT
find_package(CLI11 REQUIRED)

add_library(het_devd STATIC dispatcher.cpp executor.cpp processor.cpp
  vhost/channel.cpp vhost/epoch.cpp vhost/guest_memory.cpp vhost/ring.cpp vhost/session.cpp)
target_include_directories(het_devd PUBLIC . ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het_devd PUBLIC het het_base PRIVATE PkgConfig::xxhash)
# The legacy helpers of linux/virtio_ring.h are not C++.
target_compile_definitions(het_devd PUBLIC VIRTIO_RING_NO_LEGACY)

add_executable(het-devd main.cpp)
target_link_libraries(het-devd PRIVATE het_devd CLI11::CLI11)
