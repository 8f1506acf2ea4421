// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/driver.hpp"

#include <map>
#include <mutex>

namespace het::core::cuda {

/// A handle of cuBLAS or cuSOLVER for the current context. Destroying one synchronises the device,
/// which spoils any stream capture of the program's, so it is kept for the next user instead.
template <class Handle> class PooledHandle {
public:
    /// `create(&handle)` makes one if none is spare.
    explicit PooledHandle(const auto &create) {
        check(cuCtxGetId(current_context(), &context_id_), "finding the context");
        std::unique_lock lock(spares().mutex);
        const auto spare = spares().by_context.extract(context_id_);
        lock.unlock();
        if (spare.empty()) {
            create(&handle_);
        } else {
            handle_ = spare.mapped();
        }
    }
    PooledHandle(const PooledHandle &) = delete;
    PooledHandle &operator=(const PooledHandle &) = delete;
    ~PooledHandle() {
        const std::scoped_lock lock(spares().mutex);
        spares().by_context.emplace(context_id_, handle_);
    }

    [[nodiscard]] Handle get() const { return handle_; }

private:
    /// A context that is destroyed takes its handles' device memory along, and its id isn't reused.
    struct Spares {
        std::mutex mutex;
        std::multimap<unsigned long long, Handle> by_context;
    };

    static Spares &spares() {
        // Never destroyed: a context may outlive main().
        static auto *const instance = new Spares;
        return *instance;
    }

    unsigned long long context_id_ = 0;
    Handle handle_ = nullptr;
};

} // namespace het::core::cuda
