// SPDX-License-Identifier: MIT
// y += 10 x on an accel device, through het.ko's ioctls and nothing else. x goes by way of a GEM
// buffer into a memory of the device, and y is a plain pointer.
#include <het_accel.h>

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <errno.h>

#define ARRAY(pointer, count) {sizeof *(pointer), (count), (uintptr_t)(pointer)}

static void require(int success, const char *what) {
    if (!success) {
        perror(what);
        exit(1);
    }
}

static void call(int device, unsigned long request, void *argument, const char *what) {
    while (ioctl(device, request, argument) != 0) {
        require(errno == EINTR, what);
    }
}

int main(int argc, char **argv) {
    enum { size = 4, memory = 1 };
    const char *const node = argc > 1 ? argv[1] : "/dev/accel/accel0";
    const int device = open(node, O_RDWR | O_CLOEXEC);
    require(device >= 0, node);

    struct drm_het_info info = {0};
    struct drm_het_queue_create queue = {0};
    struct drm_het_bo_create buffer = {.size = size * sizeof(float)};
    call(device, DRM_IOCTL_HET_INFO, &info, "INFO");
    call(device, DRM_IOCTL_HET_QUEUE_CREATE, &queue, "QUEUE_CREATE");
    call(device, DRM_IOCTL_HET_BO_CREATE, &buffer, "BO_CREATE");

    float *const x = mmap(NULL, buffer.size, PROT_READ | PROT_WRITE, MAP_SHARED, device,
                          (off_t)buffer.mmap_offset);
    require(x != MAP_FAILED, "mmap");
    float y[size];
    for (int index = 0; index < size; ++index) {
        x[index] = y[index] = (float)(index + 1);
    }

    const struct drm_het_rect all = {.rows = 1, .cols = size};
    const struct drm_het_alloc alloc = {memory, DRM_HET_TYPE_F32, sizeof(float), 1, size};
    const struct drm_het_copy upload = {.memory = memory,
                                        .rect = all,
                                        .handle = buffer.handle,
                                        .element_size = sizeof(float),
                                        .pitch = sizeof y};
    const struct drm_het_arg args[] = {
        {.kind = DRM_HET_ARG_SCALAR, .type = DRM_HET_TYPE_I32, .value = 10},
        {.kind = DRM_HET_ARG_MEMORY, .value = memory, .view = all, .access = DRM_HET_ACCESS_READ},
        {.kind = DRM_HET_ARG_POINTER,
         .type = DRM_HET_TYPE_F32,
         .value = (uintptr_t)y,
         .view = all,
         .access = DRM_HET_ACCESS_READ | DRM_HET_ACCESS_WRITE,
         .element_size = sizeof(float),
         .pitch = sizeof y}};
    const struct drm_het_launch axpy = {.kernel = "axpy", .args = ARRAY(args, 3)};
    const struct drm_het_job jobs[] = {{.op = DRM_HET_OP_ALLOC, .params = ARRAY(&alloc, 1)},
                                       {.op = DRM_HET_OP_UPLOAD, .params = ARRAY(&upload, 1)},
                                       {.op = DRM_HET_OP_LAUNCH, .params = ARRAY(&axpy, 1)}};
    struct drm_het_submit batch = {
        .queue = queue.queue, .epoch = info.epoch, .jobs = ARRAY(jobs, 3)};
    call(device, DRM_IOCTL_HET_SUBMIT, &batch, "SUBMIT");

    // A new queue numbers its jobs from 1.
    for (uint64_t job = 1; job <= batch.jobs.count; ++job) {
        struct drm_het_wait wait = {.job = {.queue = queue.queue, .seqno = job},
                                    .deadline_ns = INT64_MAX};
        call(device, DRM_IOCTL_HET_WAIT, &wait, "WAIT");
        if (wait.error != 0) {
            (void)fprintf(stderr, "%s: %s\n", strerror((int)wait.error), wait.text);
            return 1;
        }
    }
    printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
