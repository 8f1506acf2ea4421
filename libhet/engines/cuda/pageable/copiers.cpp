// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/copiers.hpp"

#include "base/spin.hpp"
#include "base/thread.hpp"

#include <utility>

namespace het::core::cuda {
namespace {

using namespace std::chrono_literals;

/// About 10 µs of one core, which is how long a copy's owner may have to wait for its last part.
constexpr std::size_t part_bytes = 64U << 10U;
/// Threads spin for longer than the link takes to free a slot, so none sleeps during a transfer.
constexpr auto spin_time = 200us;

/// Spins first, because the mutex is held for nanoseconds by threads that all arrive at once.
std::unique_lock<std::mutex> lock_without_sleeping(std::mutex &mutex) {
    std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock && !spin_until(20us, [&] { return lock.try_lock(); })) {
        lock.lock();
    }
    return lock;
}

} // namespace

struct Copiers::Work {
    explicit Work(const Block &block) : parts(block, part_bytes) {}

    [[nodiscard]] bool all_begun() const { return begun.load(std::memory_order_relaxed) >= count; }
    /// Pairs with the release in help().
    [[nodiscard]] bool all_done() const { return done.load(std::memory_order_acquire) == count; }

    void help() {
        std::size_t mine = 0;
        for (std::size_t index = 0; (index = begun.fetch_add(1, std::memory_order_relaxed)) < count;
             ++mine) {
            stream_on_host(parts[index]);
        }
        done.fetch_add(mine, std::memory_order_release);
    }

    const Chunks parts;
    const std::size_t count = parts.count();
    std::atomic<std::size_t> begun{0}, done{0};
};

void Copiers::Finish::operator()(Work *work) {
    work->help();
    // A helper that takes longer has lost its core, or waits for a page.
    while (!spin_until(spin_time, [&] { return work->all_done(); })) {
        std::this_thread::sleep_for(50us);
    }
    owner.reset();
}

Copiers::Copiers(unsigned threads, std::function<void()> prepare)
    : prepare_(std::move(prepare)), unstarted_(threads) {}

Copiers::~Copiers() {
    {
        const std::scoped_lock lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
}

void Copiers::start_threads() {
    for (auto count = std::exchange(unstarted_, 0); count > 0; --count) {
        try {
            threads_.push_back(start_thread("het-copier", [this] { serve(); }));
        } catch (const std::system_error &) {
            return; // fewer threads only make copies slower
        }
    }
}

Copiers::Task Copiers::start(const Block &block) {
    const auto work = std::make_shared<Work>(block);
    Task task(work.get(), Finish{work});
    {
        const auto lock = lock_without_sleeping(mutex_);
        start_threads();
        std::erase_if(queue_, [](const auto &older) { return older->all_begun(); });
        queue_.push_back(work);
    }
    ++posted_;
    changed_.notify_all();
    return task;
}

std::shared_ptr<Copiers::Work> Copiers::next_work() {
    for (bool has_spun = false;;) {
        const std::uint64_t seen = posted_;
        auto lock = lock_without_sleeping(mutex_);
        if (stopping_) {
            return nullptr;
        }
        const auto found =
            std::ranges::find_if(queue_, [](const auto &work) { return !work->all_begun(); });
        if (found != queue_.end()) {
            return *found;
        }
        if (std::exchange(has_spun, false)) {
            changed_.wait(lock);
        } else {
            lock.unlock();
            has_spun = !spin_until(spin_time, [&] { return posted_ != seen; });
        }
    }
}

void Copiers::serve() {
    prepare_();
    while (const auto work = next_work()) {
        work->help();
    }
}

} // namespace het::core::cuda
