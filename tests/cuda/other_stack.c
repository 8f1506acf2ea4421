// SPDX-License-Identifier: MIT
// Preloaded, it makes the machine's CUDA look like another one, as the environment asks.
#include <dlfcn.h>
#include <stdlib.h>

/// 0 if it isn't set.
static int setting(const char *name) {
    const char *const text = getenv(name);
    return text != NULL ? (int)strtol(text, NULL, 10) : 0;
}

static void *real(const char *library, const char *name) {
    return dlsym(dlopen(library, RTLD_LAZY), name);
}

// NOLINTBEGIN(misc-use-internal-linkage)
int cuDriverGetVersion(int *version) {
    int (*const next)(int *) = real("libcuda.so.1", __func__);
    *version = setting("DRIVER_VERSION");
    return *version != 0 ? 0 : next(version);
}

int cuLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **params,
                   void **extra) {
    int (*const next)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                      void *, void **, void **) = real("libcuda.so.1", __func__);
    const int error = setting("LAUNCH_ERROR");
    return error != 0
               ? error
               : next(function, x, y, z, block_x, block_y, block_z, shared, stream, params, extra);
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
    int (*const next)(size_t *, size_t *) = real("libcuda.so.1", __func__);
    const int error = next(free_bytes, total_bytes);
    if (setting("FREE_BYTES") != 0) {
        *free_bytes = (size_t)setting("FREE_BYTES");
    }
    return error;
}

/// It always fails, with a status that doesn't mention memory.
int cublasDgemm_v2(void) {
    const int execution_failed = 13;
    return execution_failed;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = 1;
    return 0;
}

int nvrtcGetSupportedArchs(int *architectures) {
    architectures[0] = setting("NVRTC_ARCHITECTURE");
    return 0;
}
// NOLINTEND(misc-use-internal-linkage)
