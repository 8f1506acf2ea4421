# SPDX-License-Identifier: MIT
if(TARGET het_nvrtc)
  het_test(nvrtc cache_test.cpp translate_test.cpp)
  target_link_libraries(nvrtc_test PRIVATE het_nvrtc het_portable)
  set_source_files_properties(translate_test.cpp PROPERTIES
    COMPILE_DEFINITIONS GPT2_KERNELS="${PROJECT_SOURCE_DIR}/examples/gpt2/kernels.cl")
else()
  het_test(nvrtc absent_test.cpp)
endif()
