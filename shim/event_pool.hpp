// SPDX-License-Identifier: MIT
#pragma once

#include "base/mutex.hpp"
#include "driver.hpp"

#include <map>
#include <vector>

namespace het::shim {

/// Events for reuse. Any thread may call it, and it calls the driver only outside its lock.
class EventPool {
public:
    /// Records an event on the stream, which is one of `context`. Null if that fails.
    Event record(Context context, Stream stream, bool timed);
    /// It may be null.
    void put_back(Context context, Event event, bool timed);
    /// Destroys those that aren't in use.
    void clear();

private:
    core::Mutex mutex_;
    std::map<std::pair<Context, bool>, std::vector<Event>> spare_;
};

} // namespace het::shim
