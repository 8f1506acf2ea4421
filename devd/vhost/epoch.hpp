// SPDX-License-Identifier: MIT
#pragma once

#include "dispatcher.hpp"
#include "executor.hpp"
#include "fd.hpp"
#include "vhost/ring.hpp"

namespace het::devd::vhost {

/// The device from one start of its rings to their stop: it says hello, then serves commands.
class Epoch {
public:
    struct Queue {
        Ring::Layout layout;
        Fd kick; ///< an eventfd that the driver signals when it has added buffers
    };
    using Queues = std::array<Queue, HET_PCI_QUEUES>;

    Epoch(Processor &processor, GuestMemory &memory, Queues queues,
          std::function<void()> interrupt);
    Epoch(const Epoch &) = delete;
    Epoch &operator=(const Epoch &) = delete;
    /// Waits for the commands that are running.
    ~Epoch() { stop(); }

    /// Starts no more commands. It doesn't wait: revoking the memory is what ends all access.
    void stop();

    [[nodiscard]] std::uint16_t position(std::size_t queue) const {
        return (queue == HET_PCI_COMMANDS ? commands_ : messages_).position();
    }

private:
    void serve(const het_msg_hello &hello);
    void send(Bytes message);
    void await_kick(het_pci_queue queue);
    void guarded(const std::function<void()> &body);

    std::uint64_t number_;
    Queues queues_;
    std::function<void()> interrupt_;
    std::atomic<bool> stopped_ = false;
    Fd stop_event_;
    GuestMemory::Lease memory_;
    Ring commands_;
    std::mutex send_mutex_; ///< of messages_
    Ring messages_;
    Executor executor_;
    // The threads come last, so that they end before anything that they use.
    Dispatcher dispatcher_;
    std::jthread reader_;
};

} // namespace het::devd::vhost
