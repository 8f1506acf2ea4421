// SPDX-License-Identifier: MIT
#pragma once

#include "unit/runtime/rig.hpp"

#include <unistd.h>

#include <latch>
#include <thread>

namespace het::test {

class GraphTest : public WithModels {
protected:
    /// An alarm ends the program if a test deadlocks, so that its name is the last one printed.
    static constexpr unsigned alarm_s = 120;

    GraphTest() { alarm(alarm_s); }
    ~GraphTest() override {
        close();
        alarm(0);
    }

    /// Gives the context device profiles that are measured once for all tests. It would otherwise
    /// measure as soon as it had a choice of devices, which takes longer than any test.
    void start_measured();

    static constexpr std::array everywhere{"cpu0", "model0", "model1"};

    Kernel<InOut<int>> increment = add_one();
    Kernel<In<int>, Out<int>> copy = copy_ints();

private:
    std::optional<Scratch> profiles_;
};

template <class Parameter> // NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way
class GraphTestWith : public GraphTest, public testing::WithParamInterface<Parameter> {};

/// For tests in which the first model has room for eight buffers of `count` ints.
class SmallDeviceTest : public GraphTestWith<bool> {
protected:
    static constexpr std::size_t count = 4096;
    static constexpr std::size_t size = count * sizeof(int);

    SmallDeviceTest() { first->memory_bytes = 8 * size; }

    Buffer<int> filled(int value) {
        Buffer<int> buffer(context(), count);
        std::ranges::fill(buffer.write(), value);
        return buffer;
    }
};

/// A CPU job that runs until it is told to end, so that what depends on it stays pending.
class Gate {
public:
    /// The job updates `data`, and changes nothing. It has started when this returns, so a thread
    /// that waits later can't be caught in it.
    template <class T> Gate(Context &context, const View<T> &data) {
        const auto block = cpu_kernel("gate", [latches = latches_](Item, InOut<T>) {
            latches->entered.count_down();
            latches->opened.wait();
        });
        event_ = context.submit(block, {.device = context.device("cpu0")}, data);
        latches_->entered.wait();
    }
    Gate(const Gate &) = delete;
    Gate &operator=(const Gate &) = delete;
    ~Gate() { open(); }

    void open() {
        if (!std::exchange(open_, true)) {
            latches_->opened.count_down();
        }
    }
    [[nodiscard]] const Event &event() const { return event_; }

private:
    struct Latches {
        std::latch entered{1}, opened{1};
    };
    std::shared_ptr<Latches> latches_ = std::make_shared<Latches>();
    bool open_ = false;
    Event event_;
};

/// Far longer than anything takes, for waits that must not run jobs.
constexpr std::chrono::seconds ages{60};

/// The job's errno, or 0.
inline int result_of(const Event &event) { return -het_event_wait(event.get()); }

template <class Condition> void yield_until(Condition condition) {
    while (!condition()) {
        std::this_thread::yield();
    }
}

} // namespace het::test
