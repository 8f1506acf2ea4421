// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/driver.hpp"

#include <mutex>
#include <vector>

namespace het::core::cuda {

/// A pool of status values in mapped host memory. Kernels write them, and reading one needs no
/// copy.
template <class T> class StatusPool : public std::enable_shared_from_this<StatusPool<T>> {
public:
    StatusPool() { grow(); }

    /// It starts as zero.
    std::shared_ptr<T> take() {
        std::unique_lock lock(mutex_);
        if (spare_.empty()) {
            grow();
        }
        T *const value = spare_.back();
        spare_.pop_back();
        lock.unlock();
        std::memset(value, 0, sizeof(T));
        return {value, [self = this->shared_from_this()](T *done) {
                    const std::scoped_lock relock(self->mutex_);
                    self->spare_.push_back(done);
                }};
    }

private:
    void grow() {
        constexpr std::size_t count = std::clamp<std::size_t>((64U << 10U) / sizeof(T), 1, 1024);
        void *page = nullptr;
        check(cuMemHostAlloc(&page, count * sizeof(T), CU_MEMHOSTALLOC_DEVICEMAP),
              "allocating a kernel's status");
        pages_.emplace_back(static_cast<T *>(page));
        spare_.reserve(pages_.size() * count);
        for (std::size_t index = 0; index < count; ++index) {
            spare_.push_back(pages_.back().get() + index);
        }
    }

    std::mutex mutex_; ///< protects all below
    std::vector<Owned<T *, cuMemFreeHost>> pages_;
    std::vector<T *> spare_;
};

} // namespace het::core::cuda
