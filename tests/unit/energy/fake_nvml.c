// SPDX-License-Identifier: MIT
// An NVML with one GPU, which takes 1.5 J from each reading to the next and is lost after three.
#include <string.h>

static int users;
static unsigned long long millijoules;

// NOLINTBEGIN(misc-use-internal-linkage): dlsym() finds them
// NOLINTBEGIN(misc-use-internal-linkage): found with dlsym()
int nvmlInit_v2(void) {
    ++users;
    millijoules = 0;
    return 0;
}

int nvmlShutdown(void) {
    --users;
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) {
    *device = &users;
    return users != 1 || strcmp(uuid, "GPU-00010203-0405-0607-0809-0a0b0c0d0eff") != 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *count) {
    *count = millijoules += 1500;
    return device == &users && millijoules <= 4500 ? 0 : 15;
}
// NOLINTEND(misc-use-internal-linkage)
// NOLINTEND(misc-use-internal-linkage)
