// SPDX-License-Identifier: MIT
#include "api/entry.hpp"
#include "event_graph.hpp"

namespace het::icd {
namespace {

cl_event create_user_event(cl_context context) {
    return std::make_shared<Event>(Context::of(context))->hand_out();
}

void set_user_event_status(cl_event handle, cl_int status) {
    Event &event = Event::of(handle);
    require(event.type() == CL_COMMAND_USER, CL_INVALID_EVENT);
    require(status <= CL_COMPLETE, CL_INVALID_VALUE);
    require(!event.ended(), CL_INVALID_OPERATION);
    per_process<EventGraph>().set_status(event, status);
}

void wait_for_events(cl_uint count, const cl_event *handles) {
    require(count != 0 && handles != nullptr, CL_INVALID_VALUE);
    Event::List events;
    for (cl_event handle : std::span(handles, count)) {
        events.push_back(Event::of(handle).share());
        require(events.back()->context == events.front()->context, CL_INVALID_CONTEXT);
    }
    per_process<EventGraph>().wait(events);
    for (const auto &event : events) {
        require(event->status() == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    }
    events.front()->context->throw_failure();
}

cl_int latest_status(const Event &event) {
    if (!event.ended()) {
        per_process<EventGraph>().poll();
    }
    return event.status();
}

Info event_info(cl_event handle, cl_event_info name) {
    const Event &event = Event::of(handle);
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE:
        return event.queue ? event.queue->slot() : nullptr;
    case CL_EVENT_CONTEXT:
        return event.context->handle();
    case CL_EVENT_COMMAND_TYPE:
        return event.type();
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        return latest_status(event);
    case CL_EVENT_REFERENCE_COUNT:
        return event.references();
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

Info profiling_info(cl_event handle, cl_profiling_info name) {
    const Event &event = Event::of(handle);
    require(event.timed && latest_status(event) == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE);
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
        return event.times().queued;
    case CL_PROFILING_COMMAND_SUBMIT:
        return event.times().submitted;
    case CL_PROFILING_COMMAND_START:
        return event.times().start;
    case CL_PROFILING_COMMAND_END:
        return event.times().end;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

void set_event_callback(cl_event handle, cl_int status, Event::Function function, void *user) {
    Event &event = Event::of(handle);
    require(function != nullptr && status >= CL_COMPLETE && status <= CL_SUBMITTED,
            CL_INVALID_VALUE);
    per_process<EventGraph>().add_callback(event, status, function, user);
}

} // namespace

void add_event_calls(cl_icd_dispatch &table) {
    table.clCreateUserEvent = entry<create_user_event>;
    table.clSetUserEventStatus = entry<set_user_event_status>;
    table.clWaitForEvents = entry<wait_for_events>;
    table.clGetEventInfo = entry<event_info>;
    table.clGetEventProfilingInfo = entry<profiling_info>;
    table.clSetEventCallback = entry<set_event_callback>;
    table.clRetainEvent = entry<Event::retain_handle>;
    table.clReleaseEvent = entry<Event::release_handle>;
}

} // namespace het::icd
