# SPDX-License-Identifier: MIT
if(TARGET het_nvrtc)
  het_test(ptx kernels_test.cpp text_test.cpp)
  target_link_libraries(ptx_test PRIVATE het_nvrtc)
else()
  het_test(ptx absent_test.cpp)
endif()
