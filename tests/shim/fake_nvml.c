// SPDX-License-Identifier: MIT
// The NVML of the fake driver's two GPUs. Each draws 100 W. The file $FAKE_GPU_PROCESSES has the
// pid of a process with 5 MB on the first.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char uuids[2][41] = {"GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0",
                            "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1"};

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned instances[2];
};

// NOLINTBEGIN(misc-use-internal-linkage): found with dlsym()
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 0; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **device) {
    *device = uuids[index % 2];
    return index < 2 ? 0 : 2;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, char **device) {
    *device = uuids[strcmp(uuid, uuids[0]) == 0 ? 0 : 1];
    return strcmp(uuid, *device) == 0 ? 0 : 6;
}

int nvmlDeviceGetUUID(const char *device, char *uuid, unsigned size) {
    return snprintf(uuid, size, "%s", device) < (int)size ? 0 : 7;
}

int nvmlDeviceGetTotalEnergyConsumption(const char *device, unsigned long long *millijoules) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules = (now.tv_sec * 100000ULL) + (now.tv_nsec / 10000);
    return device != NULL ? 0 : 2;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char *device, unsigned *count,
                                            struct process *processes) {
    const char *const path = getenv("FAKE_GPU_PROCESSES");
    FILE *const file = path != NULL && device == uuids[0] ? fopen(path, "r") : NULL;
    *count = 0;
    if (file != NULL) {
        for (char line[32]; fgets(line, sizeof line, file) != NULL;) {
            processes[(*count)++] = (struct process){strtoul(line, NULL, 10), 5000000};
        }
        fclose(file);
    }
    return 0;
}
// NOLINTEND(misc-use-internal-linkage)
