// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/pageable/block.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace het::core::cuda {

/// Threads that help with large copies in the host's memory, since one core is several times slower
/// than a link. They start with the first copy and sleep between copies. No copy depends on them:
/// its owner does whatever they haven't begun.
class Copiers {
    struct Work;

public:
    /// A copy under way. It is complete once this has been destroyed or replaced.
    struct Finish {
        std::shared_ptr<Work> owner;
        void operator()(Work *work);
    };
    using Task = std::unique_ptr<Work, Finish>;

    /// Each thread first calls `prepare`.
    explicit Copiers(unsigned threads, std::function<void()> prepare = [] {});
    /// No task may be left.
    ~Copiers();

    /// Any thread may call it.
    [[nodiscard]] Task start(const Block &block);

private:
    void start_threads();
    void serve();
    /// Waits for work that has parts left. Null: time to stop.
    std::shared_ptr<Work> next_work();

    std::function<void()> prepare_;
    std::atomic<std::uint64_t> posted_{0}; ///< counts copies, for threads that spin
    std::mutex mutex_;                     ///< protects all below
    std::condition_variable changed_;
    std::deque<std::shared_ptr<Work>> queue_;
    unsigned unstarted_;
    bool stopping_ = false;
    std::vector<std::jthread> threads_;
};

} // namespace het::core::cuda
