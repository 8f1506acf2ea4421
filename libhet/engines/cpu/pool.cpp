// SPDX-License-Identifier: MIT
// The atomics that decide who sleeps are sequentially consistent: a pusher raises queued_ and then
// reads spinning_ and sleeping_, a worker changes those and then reads queued_, so one of them sees
// the other. take_slot() and alone() pair on busy_slots_ and parked_ in the same way.
#include "engines/cpu/pool.hpp"

#include "base/spin.hpp"
#include "base/thread.hpp"
#include "engines/cpu/cores.hpp"

#include <utility>

namespace het::core::cpu {
namespace {

using namespace std::chrono_literals;

/// An idle worker spins for about twice the time that waking a thread takes.
constexpr auto idle_spin = 100us;

thread_local Pool *slot_pool = nullptr;
thread_local const Pool *worker_of = nullptr;
thread_local unsigned worker_index = 0;

} // namespace

Pool::Pool(unsigned size, std::vector<unsigned> cpus)
    : size_(size), cpus_(std::move(cpus)), takes_help_(cpus_.empty()), queues_(size + 1) {}

void Pool::stop() {
    stopping_ = true;
    wake(INT_MAX);
    workers_.clear();
}

unsigned Pool::own_queue() const { return worker_of == this ? worker_index : size_; }

bool Pool::caller_has_slot() const { return slot_pool == this; }

bool Pool::caller_is_worker() const { return worker_of == this; }

bool Pool::runnable() const { return queued_ > 0 && busy_slots_ < size_ && !parked_; }

void Pool::add_worker(unsigned index) {
    workers_.push_back(start_thread("het-cpu", [this, index] { work(index); }));
}

void Pool::start() {
    if (!has_worker_) {
        const std::scoped_lock lock(workers_mutex_);
        if (workers_.empty()) {
            add_worker(0);
        }
        has_worker_ = true;
    }
}

void Pool::push(Task task, unsigned copies) {
    std::call_once(started_, [this] {
        const std::scoped_lock lock(workers_mutex_);
        try {
            while (workers_.size() < size_) {
                add_worker(static_cast<unsigned>(workers_.size()));
            }
        } catch (const std::system_error &) {
            // At the limit of threads, those that did start and those that wait do all the work.
            takes_help_ = true;
        }
    });
    if (worker_of != this) {
        pusher_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
    }
    Queue &queue = queues_[own_queue()];
    {
        const std::scoped_lock lock(queue.mutex);
        for (unsigned copy = 1; copy < copies; ++copy) {
            queue.tasks.push_back(task);
        }
        queue.tasks.push_back(std::move(task));
        queue.size.store(queue.tasks.size(), std::memory_order_relaxed);
        queued_ += copies;
    }
    const auto wanted = static_cast<unsigned>(std::min<std::size_t>(queued_, size_));
    const unsigned looking = spinning_;
    if (wanted > looking && busy_slots_ < size_) {
        wake(std::min(copies, wanted - looking));
    }
}

void Pool::wake(unsigned count) {
    if (sleeping_ != 0) {
        ++wakeups_;
        wake_sleepers(wakeups_, count);
    }
}

bool Pool::take_slot() {
    for (unsigned busy = busy_slots_; busy < size_;) {
        if (busy_slots_.compare_exchange_weak(busy, busy + 1)) {
            if (!parked_) {
                return true;
            }
            --busy_slots_;
            break;
        }
    }
    return false;
}

Pool::Task Pool::take_task() {
    const unsigned own = own_queue();
    for (unsigned step = 0; step <= size_; ++step) {
        Queue &queue = queues_[(own + step) % (size_ + 1)];
        if (queue.size.load(std::memory_order_relaxed) == 0) {
            continue;
        }
        const std::scoped_lock lock(queue.mutex);
        if (queue.tasks.empty()) {
            continue;
        }
        // A worker's newest task has the warmest data; the oldest is the best to steal.
        const bool newest = step == 0 && own != size_;
        Task task = std::move(newest ? queue.tasks.back() : queue.tasks.front());
        newest ? queue.tasks.pop_back() : queue.tasks.pop_front();
        queue.size.store(queue.tasks.size(), std::memory_order_relaxed);
        --queued_;
        return task;
    }
    return {};
}

void Pool::run_in_slot(const Task &task) {
    if (task) {
        Pool *const outer = std::exchange(slot_pool, this);
        task();
        slot_pool = outer;
    }
    --busy_slots_;
}

bool Pool::run_one() {
    if (!runnable() || !take_slot()) {
        return false;
    }
    const Task task = take_task();
    run_in_slot(task);
    return static_cast<bool>(task);
}

bool Pool::help() {
    if (!runnable() || (worker_of != this && !takes_help_)) {
        return false;
    }
    const bool ran = run_one();
    // Workers may have gone to sleep because this thread held the last free slot.
    if (runnable() && spinning_ == 0) {
        wake(1);
    }
    return ran;
}

bool Pool::help_with(const Task &task) {
    if ((worker_of != this && !takes_help_) || !take_slot()) {
        return false;
    }
    run_in_slot(task);
    if (runnable() && spinning_ == 0) {
        wake(1);
    }
    return true;
}

void Pool::work(unsigned index) {
    worker_of = this;
    worker_index = index;
    if (!cpus_.empty()) {
        bind_thread(cpus_);
    }
    spread_thread(index, size_);
    const auto needed = [this] { return runnable() || stopping_; };
    while (!stopping_) {
        if (run_one()) {
            continue;
        }
        ++spinning_;
        // Spinning on the submitting thread's core would only delay that thread.
        if (sched_getcpu() != pusher_cpu_.load(std::memory_order_relaxed)) {
            spin_until(idle_spin, [&] { return needed() || full() || parked_; });
        }
        --spinning_;
        if (!needed()) {
            ++sleeping_;
            if (const std::uint32_t seen = wakeups_; !needed()) {
                sleep_on(wakeups_, seen);
            }
            --sleeping_;
        } else if (queued_ > 1) {
            wake(1); // pushers counted on this thread for one task only
        }
    }
}

void Pool::alone(const std::function<void()> &body) {
    const ReleasedSlot released(*this);
    const std::scoped_lock lock(alone_mutex_);
    struct Parking {
        Pool &pool;
        ~Parking() {
            pool.parked_ = false;
            if (pool.queued_ > 0) {
                pool.wake(pool.size_);
            }
        }
    } const parking{*this};
    parked_ = true;
    while (!spin_until(20us, [this] { return busy_slots_ == 0; })) {
        std::this_thread::sleep_for(50us);
    }
    body();
}

Pool::ReleasedSlot::ReleasedSlot(Pool &pool) : pool_(slot_pool == &pool ? &pool : nullptr) {
    if (pool_ != nullptr) {
        slot_pool = nullptr;
        --pool.busy_slots_;
    }
}

Pool::ReleasedSlot::~ReleasedSlot() {
    if (pool_ != nullptr) {
        ++pool_->busy_slots_;
        slot_pool = pool_;
    }
}

Pool::CompensationThread::CompensationThread(Pool &pool) : pool_(pool) {
    if (worker_of == &pool) {
        const std::scoped_lock lock(pool.workers_mutex_);
        try {
            // It takes over this worker's queue, whose newest task is the likeliest to be awaited.
            if (pool.workers_.size() < pool.size_ + ++pool.compensated_) {
                pool.add_worker(worker_index);
            }
        } catch (const std::system_error &) {
            started_ = false;
        }
    }
    if (pool.runnable()) {
        pool.wake(1);
    }
}

Pool::CompensationThread::~CompensationThread() {
    if (worker_of == &pool_) {
        const std::scoped_lock lock(pool_.workers_mutex_);
        --pool_.compensated_;
    }
}

} // namespace het::core::cpu
