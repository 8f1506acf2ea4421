// SPDX-License-Identifier: MIT
// One OpenCL C source on whichever device suits it, from plain C.
#include <het/het.h>

#include <stdio.h>
#include <stdlib.h>

static void check(int result) {
    if (result < 0) {
        (void)fprintf(stderr, "%s\n", het_last_error());
        exit(1);
    }
}

int main(void) {
    float values[] = {1, 2, 3, 4};
    const het_kernel_desc scale = {
        .struct_size = sizeof scale,
        .name = "scale",
        .opencl_source =
            "kernel void scale(float a, global float *x) { x[get_global_id(0)] *= a; }"};
    const het_buffer_desc vector = {
        .struct_size = sizeof vector, .type = HET_F32, .rows = 1, .cols = 4, .data = values};

    het_context *context = NULL;
    het_kernel *kernel = NULL;
    het_buffer *x = NULL;
    check(het_context_create(NULL, &context));
    check(het_kernel_create(&scale, &kernel));
    check(het_buffer_create(context, &vector, &x));

    const het_arg args[] = {het_arg_f32(10), het_arg_each(x, HET_UPDATE)};
    const het_job job = {.struct_size = sizeof job,
                         .kernel = kernel,
                         .args = args,
                         .arg_count = 2,
                         .dims = 1,
                         .range = {4}};
    check(het_submit(context, &job, NULL));
    check(het_buffer_release(x)); // waits, and leaves the result in `values`
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);

    het_kernel_release(kernel);
    het_context_release(context);
}
