// SPDX-License-Identifier: MIT
// What the ICD loader finds in the library.
#include "api/entry.hpp"
#include "event_graph.hpp"

namespace het::icd {

const cl_icd_dispatch dispatch_table = [] {
    cl_icd_dispatch table{};
    for (const auto add :
         {add_platform_calls, add_context_calls, add_queue_calls, add_event_calls, add_memory_calls,
          add_transfer_calls, add_program_calls, add_kernel_calls, add_unsupported_calls}) {
        add(table);
    }
    return table;
}();

namespace {

/// It runs after the program's own destructors. Few programs release all that they have made.
__attribute__((destructor)) void close_at_exit() {
    // exit() may have been called from a signal handler, in the middle of a call.
    const std::unique_lock lock(per_process<PlatformMutex>(), std::try_to_lock);
    if (lock) {
        per_process<EventGraph>().poll(); // reports the failures that no call has seen
        per_process<Machine>().close();
    }
}

} // namespace
} // namespace het::icd

void *clGetExtensionFunctionAddress(const char *func_name) {
    return het::icd::dispatch_table.clGetExtensionFunctionAddress(func_name);
}

cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                              cl_uint *num_platforms) {
    return het::icd::dispatch_table.clGetPlatformIDs(num_entries, platforms, num_platforms);
}
