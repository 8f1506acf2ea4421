// SPDX-License-Identifier: MIT
// The calls that start the driver, find its functions, and destroy contexts.
#include "process.hpp"

namespace het::shim {
namespace {

Result with_hook(Result result, void **function) {
    if (result == success && function != nullptr) {
        *function = hook_for(*function);
    }
    return result;
}

Result destroy_context(Result (*destroy)(Context), Context context) {
    Process *const process = Process::get();
    if (process == nullptr) {
        return destroy(context);
    }
    process->forget_contexts();
    const Result result = destroy(context);
    if (result == success) {
        process->allocations.drop_owned_by(context);
    }
    return result;
}

bool primary_is_active(Ordinal device) {
    unsigned flags = 0;
    int active = 0;
    return driver.cuDevicePrimaryCtxGetState(device, &flags, &active) == success && active != 0;
}

/// A release destroys the context only if it is the last, which can't be known beforehand.
Result end_primary_context(Result (*end)(Ordinal), Ordinal device) {
    Process *const process = Process::get();
    Context primary = nullptr;
    if (process == nullptr || !primary_is_active(device) ||
        driver.cuDevicePrimaryCtxRetain(&primary, device) != success) {
        return end(device);
    }
    process->forget_contexts();
    driver.cuDevicePrimaryCtxRelease_v2(device);
    const Result result = end(device);
    if (!primary_is_active(device)) {
        process->allocations.drop_owned_by(primary);
    }
    return result;
}

} // namespace

Result cuInit(unsigned flags) {
    const Result result = driver.cuInit(flags);
    if (result == success) {
        Process::start();
    }
    return result;
}

Result cuGetProcAddress(const char *name, void **function, int version, std::uint64_t flags) {
    return with_hook(driver.cuGetProcAddress(name, function, version, flags), function);
}

Result cuGetProcAddress_v2(const char *name, void **function, int version, std::uint64_t flags,
                           int *status) {
    return with_hook(driver.cuGetProcAddress_v2(name, function, version, flags, status), function);
}

Result cuCtxDestroy(Context context) { return destroy_context(driver.cuCtxDestroy, context); }
Result cuCtxDestroy_v2(Context context) { return destroy_context(driver.cuCtxDestroy_v2, context); }
Result cuCtxDetach(Context context) { return destroy_context(driver.cuCtxDetach, context); }

Result cuGreenCtxDestroy(void *green) {
    if (Process *const process = Process::get()) {
        process->forget_contexts();
    }
    return driver.cuGreenCtxDestroy(green);
}

Result cuDevicePrimaryCtxRelease(Ordinal device) {
    return end_primary_context(driver.cuDevicePrimaryCtxRelease, device);
}
Result cuDevicePrimaryCtxRelease_v2(Ordinal device) {
    return end_primary_context(driver.cuDevicePrimaryCtxRelease_v2, device);
}
Result cuDevicePrimaryCtxReset(Ordinal device) {
    return end_primary_context(driver.cuDevicePrimaryCtxReset, device);
}
Result cuDevicePrimaryCtxReset_v2(Ordinal device) {
    return end_primary_context(driver.cuDevicePrimaryCtxReset_v2, device);
}

} // namespace het::shim
