# SPDX-License-Identifier: MIT
if(TARGET het_nvrtc)
  het_test(nvrtc cache_test.cpp translate_test.cpp)
  target_link_libraries(nvrtc_test PRIVATE het_nvrtc het_portable)
else()
  het_test(nvrtc absent_test.cpp)
endif()
