# SPDX-License-Identifier: MIT
if(TARGET het_nvrtc)
  het_test(nvrtc cuda_source_test.cpp)
  target_link_libraries(nvrtc_test PRIVATE het_nvrtc)
else()
  het_test(nvrtc absent_test.cpp)
endif()
