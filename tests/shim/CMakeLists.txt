# SPDX-License-Identifier: MIT
# The parts of the shim that call no driver.
het_test(shim prediction_test.cpp ${PROJECT_SOURCE_DIR}/shim/durations.cpp
  ${PROJECT_SOURCE_DIR}/shim/timeline.cpp)
target_link_libraries(shim_test PRIVATE het_base)

# A libcuda.so.1 and a libnvidia-ml.so.1 for tests/system/test_shim_*.py. The first is compiled
# against NVIDIA's header, which checks the shim's own declarations.
if(CUDAToolkit_FOUND AND NOT HET_SANITIZE)
  add_library(het-test-fake-cuda SHARED fake_calls.cpp fake_gpu.cpp fake_memory.cpp)
  target_include_directories(het-test-fake-cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_options(het-test-fake-cuda PRIVATE LINKER:-Bsymbolic)
  add_library(het-test-fake-nvml SHARED fake_nvml.c)
  add_dependencies(het-test-fake-cuda het-test-fake-nvml)
  set_target_properties(het-test-fake-cuda PROPERTIES OUTPUT_NAME cuda)
  set_target_properties(het-test-fake-nvml PROPERTIES OUTPUT_NAME nvidia-ml)
  set_target_properties(het-test-fake-cuda het-test-fake-nvml PROPERTIES SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake-driver)

  # Like a wheel's library, it is linked against the driver and has a run path of its own.
  add_library(het-test-wheel MODULE wheel_library.c)
  target_link_libraries(het-test-wheel PRIVATE CUDA::cuda_driver)
  target_link_options(het-test-wheel PRIVATE LINKER:--disable-new-dtags LINKER:-rpath,$ORIGIN)
  set_target_properties(het-test-wheel PROPERTIES SKIP_BUILD_RPATH ON)

  # It needs a real GPU, since the runtime uses the driver's private calls.
  het_portable_sources(static_runtime.cu)
  add_executable(het-test-static-cudart static_runtime.cu)
  add_dependencies(het-test-fake-cuda het-test-wheel het-test-static-cudart)
endif()
