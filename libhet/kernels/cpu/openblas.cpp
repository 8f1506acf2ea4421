// SPDX-License-Identifier: MIT
// The plug-in has a private, single-threaded copy of OpenBLAS, so it shares no symbol, thread or
// setting with the program's own BLAS. This file stands in for that copy's memory.c, which retries
// a failed allocation for ever, prints past a fixed number of threads, and frees its buffers in
// exit() while they are in use.
#include "kernels/cpu/workspace.hpp"

#include <cstdlib>
#include <string_view>

namespace {

/// OpenBLAS knows processors by their model numbers, and gives newer ones its oldest kernels.
const char *kernels_by_features() {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq")) {
        return "SkylakeX";
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return "Haswell";
    }
#endif
    return nullptr;
}

} // namespace

extern "C" {

void *gotoblas = nullptr; ///< the table of kernels for this processor
void gotoblas_dynamic_init();

/// The linker sends OpenBLAS's calls of getenv() here.
const char *__wrap_getenv(const char *name) { // NOLINT(*-reserved-*)
    const char *const value = secure_getenv(name);
    return value == nullptr && std::string_view(name) == "OPENBLAS_CORETYPE" ? kernels_by_features()
                                                                             : value;
}

/// OpenBLAS calls it before it changes anything, and holds nothing that an exception would leak.
void *blas_memory_alloc(int /*caller*/) { return het::core::cpu::take_workspace(); }

void blas_memory_free(void *workspace) { het::core::cpu::give_workspace(workspace); }

} // extern "C"

namespace {

[[gnu::constructor]] void choose_kernels() { gotoblas_dynamic_init(); }

} // namespace
