// SPDX-License-Identifier: MIT
#pragma once

#include "command.hpp"
#include "executor.hpp"

#include <deque>
#include <thread>

namespace het::devd {

/// The device during one epoch, whatever its transport. Each queue that has commands has a thread,
/// so one that hangs or is held stops no other.
class Dispatcher {
public:
    Dispatcher(Processor &processor, Transport &transport);
    Dispatcher(const Dispatcher &) = delete;
    Dispatcher &operator=(const Dispatcher &) = delete;
    /// Cancels all commands, and waits for those that have started.
    ~Dispatcher();

    [[nodiscard]] std::uint64_t epoch() const { return epoch_; }
    /// Once the driver has the hello: sends it the energy model, now and whenever that changes.
    void report_power();

    /// Takes a buffer of commands, without waiting for any. Throws EPROTO if they aren't whole.
    /// One thread calls it, and flushes the outbox before it sleeps and when its timer is readable.
    void receive(Bytes commands);
    [[nodiscard]] Outbox &outbox() { return outbox_; }

private:
    struct Entry {
        std::unique_ptr<Command> command;
        het_command head;
        std::uint64_t serial;
        bool started = false;
    };
    using QueueName = std::pair<std::uint64_t, std::uint32_t>; ///< a context, and its number there
    struct Queue {
        /// Those that have started come first. All of them but the last are queued on the device.
        std::list<Entry> entries;
        bool held = false;
    };
    using Queues = std::map<QueueName, Queue>;

    void accept(const het_command &head, Bytes command);
    void notice(const het_command &head, Bytes command);
    void start(Queue &queue, std::list<Entry>::iterator entry, Lock &lock);
    void collect_first(Queue &queue, std::chrono::nanoseconds patience, Lock &lock);
    void finish(Queue &queue, std::list<Entry>::iterator entry, Lock &lock);
    void drain(Queue &queue, Lock &lock);
    void work(const std::stop_token &stop);

    Processor &processor_;
    Transport &transport_;
    const std::uint64_t epoch_;
    Outbox outbox_;
    Heartbeat heartbeat_;
    Executor executor_;
    std::shared_ptr<void> power_reports_;
    std::mutex mutex_; ///< protects all below
    std::condition_variable_any has_work_, ended_;
    Queues queues_;                      ///< that have a thread or wait for one
    std::deque<Queues::iterator> ready_; ///< that wait for one
    std::size_t in_flight_ = 0;
    std::uint64_t accepted_ = 0;
    std::vector<std::jthread> threads_;
};

} // namespace het::devd
