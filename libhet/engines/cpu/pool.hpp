// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>

#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace het::core::cpu {

/// A work-stealing pool. Its threads start with the first task and sleep when there is none.
///
/// There is one seat for each core, and a task runs only in a seat. A thread that waits may take a
/// free seat and help, which leaves a worker asleep, so the cores are never oversubscribed.
class Pool {
public:
    /// Must not throw.
    using Task = std::function<void()>;

    /// With `cpus`, its tasks run only on those, so no other thread helps.
    explicit Pool(unsigned size, std::vector<unsigned> cpus = {});
    /// Only tasks that have nothing left to do may still be queued.
    ~Pool();

    [[nodiscard]] unsigned size() const { return size_; }
    [[nodiscard]] bool full() const { return seated_.load(std::memory_order_relaxed) >= size_; }

    /// Whether the calling thread is running one of its tasks.
    [[nodiscard]] bool seats_caller() const;

    /// For its user to count: the launches that are running or queued.
    std::atomic<unsigned> launches{0};

    void push(Task task, unsigned copies = 1);

    /// Runs one task on the calling thread, if there is one and a seat is free.
    bool help();

    /// From a task: runs `body` while no other task runs.
    void alone(const std::function<void()> &body);

    /// While it lives, a task that is waiting for other tasks leaves its seat to them.
    class Absence {
    public:
        explicit Absence(Pool &pool);
        Absence(const Absence &) = delete;
        Absence &operator=(const Absence &) = delete;
        ~Absence();

        [[nodiscard]] bool from_task() const { return pool_ != nullptr; }

    private:
        Pool *pool_;
    };

private:
    struct alignas(64) Queue {
        std::mutex mutex; ///< protects tasks
        std::deque<Task> tasks;
        std::atomic<std::size_t> size{0};
    };

    [[nodiscard]] bool runnable() const;
    [[nodiscard]] unsigned own_queue() const;
    bool run_one();
    bool take_seat();
    Task take_task();
    void wake(unsigned count);
    void work(unsigned index);

    unsigned size_;
    std::vector<unsigned> cpus_;
    std::atomic<bool> takes_help_;
    std::vector<Queue> queues_; ///< each worker's, then one for all other threads
    std::atomic<std::size_t> queued_{0};
    std::atomic<unsigned> seated_{0};
    std::atomic<unsigned> spinning_{0};
    std::atomic<unsigned> sleeping_{0};
    std::atomic<bool> parked_{false};
    std::atomic<bool> stopping_{false};

    /// Sleepers wait for it to change. A condition variable would wake them one after another,
    /// each through its mutex.
    std::atomic<int> calls_{0};
    std::mutex alone_mutex_; ///< held while parked_
    std::once_flag started_;
    std::vector<std::jthread> workers_;
};

} // namespace het::core::cpu
