// SPDX-License-Identifier: MIT
// The plug-in has a private, single-threaded copy of OpenBLAS, so it shares no symbol, thread or
// setting with the program's own BLAS. This file stands in for that copy's memory.c, which retries
// a failed allocation for ever, prints past a fixed number of threads, and frees its buffers in
// exit() while they are in use.
#include "base/error.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

namespace {

/// OpenBLAS's BUFFER_SIZE on x86-64, which is no less than on Arm, and the page that it adds.
constexpr std::size_t workspace_bytes = (std::size_t{32} << 22U) + 4096;

/// It takes no lock, so it works after a fork().
constinit std::array<std::atomic<void *>, 1024> spare_workspaces{};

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
void *blas_memory_alloc(int /*caller*/) {
    for (auto &slot : spare_workspaces) {
        if (void *const spare = slot.load(std::memory_order_relaxed) != nullptr
                                    ? slot.exchange(nullptr)
                                    : nullptr) {
            return spare;
        }
    }
    void *const pages = mmap(nullptr, workspace_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        throw het::core::Error(ENOMEM,
                               "OpenBLAS needs {} MiB of address space on each core that it uses, "
                               "which the process lacks",
                               workspace_bytes >> 20U);
    }
    return pages;
}

void blas_memory_free(void *workspace) {
    for (auto &slot : spare_workspaces) {
        if (void *empty = nullptr; slot.compare_exchange_strong(empty, workspace)) {
            return;
        }
    }
    munmap(workspace, workspace_bytes);
}

} // extern "C"

namespace {

[[gnu::constructor]] void choose_kernels() { gotoblas_dynamic_init(); }

} // namespace
