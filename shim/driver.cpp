// SPDX-License-Identifier: MIT
#include "driver.hpp"

#include "sharing/program.hpp"

#include <dlfcn.h>

#include <utility>

namespace het::shim {
namespace {

template <class... Args> void find(Result (*&function)(Args...), void *library, const char *name) {
    function = reinterpret_cast<Result (*)(Args...)>(dlsym(library, name));
    if (function == nullptr) {
        function = [](Args...) { return not_supported; };
    }
}

Driver load_driver() {
    // It is loaded already, as a dependency.
    void *const library = dlopen(core::board::real_cuda_name, RTLD_NOW | RTLD_NODELETE);
    Driver found{};
#define HET_FIND(name, ...) find(found.name, library, #name);
    HET_HOOKED_CALLS(HET_FIND)
    HET_OTHER_CALLS(HET_FIND)
#undef HET_FIND
    dlerror(); // the program must not see the shim's failed look-ups
    return found;
}

} // namespace

const Driver driver = load_driver();

void *hook_for(void *function) {
#define HET_PAIR(name, ...)                                                                        \
    std::pair(reinterpret_cast<void *>(driver.name), reinterpret_cast<void *>(&(name))),
    for (const auto &[real, hook] : {HET_HOOKED_CALLS(HET_PAIR)}) {
        if (real == function) {
            return hook;
        }
    }
#undef HET_PAIR
    return function;
}

DriverCallGuard::DriverCallGuard(Context context) {
    Context current = nullptr;
    pushed_ = context != nullptr &&
              (driver.cuCtxGetCurrent(&current) != success || current != context) &&
              driver.cuCtxPushCurrent_v2(context) == success;
    driver.cuThreadExchangeStreamCaptureMode(&mode_);
}

DriverCallGuard::~DriverCallGuard() {
    driver.cuThreadExchangeStreamCaptureMode(&mode_);
    if (Context popped = nullptr; pushed_) {
        driver.cuCtxPopCurrent_v2(&popped);
    }
}

} // namespace het::shim
