// SPDX-License-Identifier: MIT
#pragma once

#include "dispatcher.hpp"
#include "vhost/ring.hpp"

namespace het::devd::vhost {

/// The device from one start of its rings to their stop: it says hello, then serves commands.
class Epoch final : private Transport {
public:
    struct Queue {
        Ring::Layout layout;
        Descriptor kick; ///< an eventfd that the driver signals when it has added buffers
    };
    using Queues = std::array<Queue, HET_PCI_QUEUES>;

    Epoch(Processor &processor, const het_msg_hello &hello, GuestMemory &memory, Queues queues,
          std::function<void()> interrupt);
    /// Cancels the commands that are running, and waits for them.
    ~Epoch() override { stop(); }

    /// Takes no more commands. It doesn't wait: revoking the memory is what ends all access.
    void stop();

    [[nodiscard]] std::uint16_t position(std::size_t queue) const {
        return (queue == HET_PCI_COMMANDS ? commands_ : messages_).position();
    }

private:
    void send(Bytes messages) noexcept override;
    void copy(const het_command &command, const Transfer &transfer, Faults &faults) override;
    std::shared_ptr<ClientPages> map_client_pages(const het_command &command, std::uint64_t size,
                                                  Budget &extents, Faults &faults) override;

    void serve(het_msg_hello hello);
    bool take_commands();
    void poll_commands();
    /// Returns whether `timer` is readable.
    bool await_kick(het_pci_queue queue, int timer = -1);
    void guarded(const std::function<void()> &body) noexcept;

    Queues queues_;
    std::function<void()> interrupt_;
    std::atomic<bool> stopped_ = false;
    Descriptor stop_event_;
    GuestMemory::Accessor memory_;
    Ring commands_;
    Ring messages_;
    core::Clock::time_point crowded_until_; ///< the reader's
    // The threads come last, so that they end before anything that they use.
    Dispatcher dispatcher_;
    std::jthread reader_;
};

} // namespace het::devd::vhost
