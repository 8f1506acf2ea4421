# SPDX-License-Identifier: MIT
find_package(CLI11 REQUIRED)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp)

add_library(het_devd STATIC
  blit.cpp client.cpp client_pages.cpp command.cpp dispatcher.cpp energy_account.cpp executor.cpp
  fifo_lock.cpp heartbeat.cpp launch.cpp launch_arguments.cpp outbox.cpp packet.cpp processor.cpp
  store.cpp local/session.cpp run/call.cpp run/devices.cpp run/halves.cpp run/in_process.cpp
  run/pages.cpp vhost/channel.cpp vhost/epoch.cpp vhost/guest_memory.cpp vhost/listener.cpp
  vhost/ring.cpp vhost/session.cpp vhost/windows.cpp worker/confine.cpp worker/folder_watch.cpp
  worker/serve.cpp worker/worker.cpp)
target_include_directories(het_devd PUBLIC . ${PROJECT_SOURCE_DIR}/uapi)
target_link_libraries(het_devd PUBLIC het_core PRIVATE PkgConfig::seccomp)
# The legacy helpers of linux/virtio_ring.h are not C++.
target_compile_definitions(het_devd PUBLIC VIRTIO_RING_NO_LEGACY)

# A library beside libhet, because the engines are looked for beside the file that loads them.
add_library(het-daemon SHARED daemon.cpp)
set_target_properties(het-daemon PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(het-daemon PRIVATE het_devd CLI11::CLI11 PkgConfig::xxhash)
target_link_options(het-daemon PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,defs)
add_dependencies(het-daemon het_plugins)

add_executable(het-devd main.cpp)
target_link_libraries(het-devd PRIVATE het-daemon)
