// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

TEST(Nvrtc, IsBuilt) { GTEST_SKIP() << "built without the CUDA toolkit, so NVRTC is untested"; }
