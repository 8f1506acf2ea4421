// SPDX-License-Identifier: MIT
// Command queues, markers and barriers.
#include "queue.hpp"

#include "api/entry.hpp"
#include "device.hpp"

namespace het::icd {
namespace {

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties) {
    Context &owner = Context::of(context);
    check_device(device);
    require((properties & ~queue_properties) == 0, CL_INVALID_VALUE);
    return std::make_shared<Queue>(owner, properties)->hand_out();
}

/// This is OpenCL 2.0's, but many programs call it without asking for the version.
cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                              const cl_queue_properties *list) {
    const bool any = list != nullptr && list[0] != 0;
    require(!any || (list[0] == CL_QUEUE_PROPERTIES && list[2] == 0), CL_INVALID_VALUE);
    return create_queue(context, device, any ? list[1] : 0);
}

Info queue_info(cl_command_queue handle, cl_command_queue_info name) {
    const Queue &queue = Queue::of(handle);
    switch (name) {
    case CL_QUEUE_CONTEXT:
        return queue.context->handle();
    case CL_QUEUE_DEVICE:
        return the_device();
    case CL_QUEUE_REFERENCE_COUNT:
        return queue.references();
    case CL_QUEUE_PROPERTIES:
        return queue.properties;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

/// Commands are submitted as soon as they can be, so there is nothing to do.
void flush(cl_command_queue queue) { Queue::of(queue); }

void finish(cl_command_queue queue) { Queue::of(queue).finish(); }

template <cl_command_type type>
void enqueue_empty(cl_command_queue queue, cl_uint count, const cl_event *events, cl_event *event) {
    Queue::of(queue).enqueue({type}, {count, events, event});
}

void enqueue_marker(cl_command_queue handle, cl_event *event) {
    Queue &queue = Queue::of(handle);
    require(event != nullptr, CL_INVALID_VALUE);
    queue.enqueue({CL_COMMAND_MARKER}, {.result = event});
}

void enqueue_barrier(cl_command_queue queue) { Queue::of(queue).enqueue({CL_COMMAND_BARRIER}, {}); }

void enqueue_wait(cl_command_queue handle, cl_uint count, const cl_event *events) {
    Queue &queue = Queue::of(handle);
    require(count != 0 && events != nullptr, CL_INVALID_VALUE);
    for (cl_event event : std::span(events, count)) {
        Event::of(event);
    }
    queue.enqueue({CL_COMMAND_BARRIER}, {count, events});
}

} // namespace

void add_queue_calls(cl_icd_dispatch &table) {
    table.clCreateCommandQueue = entry<create_queue>;
    table.clCreateCommandQueueWithProperties = entry<create_queue_with_properties>;
    table.clRetainCommandQueue = entry<Queue::retain_handle>;
    table.clReleaseCommandQueue = entry<Queue::release_handle>;
    table.clGetCommandQueueInfo = entry<queue_info>;
    table.clFlush = entry<flush>;
    table.clFinish = entry<finish>;
    table.clEnqueueMarkerWithWaitList = entry<enqueue_empty<CL_COMMAND_MARKER>>;
    table.clEnqueueBarrierWithWaitList = entry<enqueue_empty<CL_COMMAND_BARRIER>>;
    table.clEnqueueMarker = entry<enqueue_marker>;
    table.clEnqueueBarrier = entry<enqueue_barrier>;
    table.clEnqueueWaitForEvents = entry<enqueue_wait>;
}

} // namespace het::icd
