// SPDX-License-Identifier: MIT
#pragma once

/// Under `het exec`, libcuda.so.1 is het's shim, which defines this. While the sum of a thread's
/// changes is above 0, the shim neither holds nor counts its launches, since libhet does both.
extern "C" [[gnu::weak, gnu::visibility("default")]] void het_shim_bypass(int change);
