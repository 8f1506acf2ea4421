// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

TEST(Ptx, IsBuilt) { GTEST_SKIP() << "built without the CUDA toolkit, so there is no PTX to read"; }
