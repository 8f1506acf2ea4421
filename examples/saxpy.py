# SPDX-License-Identifier: MIT
import numpy as np

import het

saxpy = het.Kernel("saxpy", """
    kernel void saxpy(float a, global const float *x, global float *y) {
        y[get_global_id(0)] += a * x[get_global_id(0)];
    }""")

with het.Context() as context:
    x = context.wrap(np.ones(1_000_000, np.float32))
    y = context.wrap(np.full(1_000_000, 2, np.float32))
    context.submit(saxpy, 3.0, x.each(), y.each())
    print(y.read()[-1])
