// SPDX-License-Identifier: MIT
#pragma once

#include "base/mutex.hpp"

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace het::core::cpu {

/// A work-stealing pool. Its threads start with the first task and sleep when there is none.
///
/// There is one slot for each core, and a task runs only in a slot. A waiting thread may take a
/// free slot and help while a worker stays asleep, so the cores are never oversubscribed.
class Pool {
public:
    /// Must not throw.
    using Task = std::function<void()>;

    /// With `cpus`, its tasks run only on those, so no other thread helps.
    explicit Pool(unsigned size, std::vector<unsigned> cpus = {});
    ~Pool() { stop(); }

    /// Starts the first worker, or throws std::system_error.
    void start();

    /// Ends the threads. Only tasks that have nothing left to do may still be queued.
    void stop();

    [[nodiscard]] unsigned size() const { return size_; }
    [[nodiscard]] bool full() const { return busy_slots_.load(std::memory_order_relaxed) >= size_; }

    /// Whether the calling thread is running one of its tasks.
    [[nodiscard]] bool caller_has_slot() const;

    /// Whether the calling thread is one of the pool's workers.
    [[nodiscard]] bool caller_is_worker() const;

    /// The number of launches that are running or queued. The pool's user maintains it.
    std::atomic<unsigned> launches{0};

    void push(Task task, unsigned copies = 1);

    /// Runs one task on the calling thread, if there is one and a slot is free.
    bool help();

    /// Runs `task` on the calling thread, if a slot is free.
    bool help_with(const Task &task);
    /// Whether a task that could go on for ever should give up its slot.
    [[nodiscard]] bool slot_wanted() const { return parked_ || (queued_ > 0 && full()); }

    /// From a task: runs `body` while no other task runs.
    void alone(const std::function<void()> &body);

    /// Releases the calling task's slot for a scope, while the task waits for other tasks.
    class ReleasedSlot {
    public:
        explicit ReleasedSlot(Pool &pool);
        ReleasedSlot(const ReleasedSlot &) = delete;
        ReleasedSlot &operator=(const ReleasedSlot &) = delete;
        ~ReleasedSlot();

        [[nodiscard]] bool from_task() const { return pool_ != nullptr; }

    private:
        Pool *pool_;
    };

    /// Keeps an extra worker running while a task that has released its slot sleeps, as Java's
    /// ForkJoinPool does.
    class CompensationThread {
    public:
        explicit CompensationThread(Pool &pool);
        CompensationThread(const CompensationThread &) = delete;
        CompensationThread &operator=(const CompensationThread &) = delete;
        ~CompensationThread();

        /// False at the limit of threads.
        [[nodiscard]] bool started() const { return started_; }

    private:
        Pool &pool_;
        bool started_ = true;
    };

private:
    struct alignas(64) Queue {
        Mutex mutex; ///< protects tasks
        std::deque<Task> tasks;
        std::atomic<std::size_t> size{0};
    };

    [[nodiscard]] bool runnable() const;
    [[nodiscard]] unsigned own_queue() const;
    void run_in_slot(const Task &task);
    bool run_one();
    void add_worker(unsigned index);
    bool take_slot();
    Task take_task();
    void wake(unsigned count);
    void work(unsigned index);

    unsigned size_;
    std::vector<unsigned> cpus_;
    std::atomic<bool> takes_help_;
    std::vector<Queue> queues_; ///< each worker's, then one for all other threads
    std::atomic<std::size_t> queued_{0};
    std::atomic<unsigned> busy_slots_{0};
    std::atomic<unsigned> spinning_{0};
    std::atomic<unsigned> sleeping_{0};
    std::atomic<int> pusher_cpu_{-1}; ///< of the latest push from outside the pool
    std::atomic<bool> parked_{false};
    std::atomic<bool> stopping_{false};

    /// Sleepers wait for it to change. A condition variable would wake them one after another,
    /// each through its mutex.
    Futex wakeups_{0};
    std::mutex alone_mutex_; ///< held while parked_
    std::atomic<bool> has_worker_{false};
    std::once_flag started_;
    std::mutex workers_mutex_; ///< protects the next two
    std::size_t compensated_ = 0;
    std::vector<std::jthread> workers_;
};

} // namespace het::core::cpu
