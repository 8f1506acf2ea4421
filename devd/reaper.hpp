// SPDX-License-Identifier: MIT
#pragma once

#include <future>
#include <list>
#include <memory>

namespace het::devd {

/// Destroys objects on threads of their own, since an epoch waits for the kernels that it runs. Its
/// own destructor waits for all of them.
class Reaper {
public:
    void destroy(std::shared_ptr<void> object) {
        running_.remove_if([](const std::future<void> &each) {
            return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
        });
        running_.push_back(std::async(std::launch::async,
                                      [object = std::move(object)]() mutable { object.reset(); }));
    }

private:
    std::list<std::future<void>> running_;
};

} // namespace het::devd
