// SPDX-License-Identifier: MIT
#include "vhost/epoch.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>

namespace het::devd::vhost {
namespace {

/// Random, because a new process knows nothing of the epochs before it.
std::uint64_t new_epoch() {
    std::uint64_t number = 0;
    checked(getrandom(&number, sizeof number, 0), "can't choose an epoch");
    return number | 1U;
}

} // namespace

Epoch::Epoch(Processor &processor, GuestMemory &memory, Queues queues,
             std::function<void()> interrupt)
    : number_(new_epoch()), queues_(std::move(queues)), interrupt_(std::move(interrupt)),
      stop_event_(checked(eventfd(0, EFD_CLOEXEC), "can't make an eventfd")), memory_(memory),
      commands_(memory_, queues_[HET_PCI_COMMANDS].layout),
      messages_(memory_, queues_[HET_PCI_MESSAGES].layout), executor_(processor, memory_, number_) {
    het_msg_hello hello = processor.hello();
    hello.head.epoch = number_;
    reader_ = std::jthread([this, hello] { guarded([&] { serve(hello); }); });
}

void Epoch::stop() {
    stopped_ = true;
    eventfd_write(stop_event_.get(), 1);
}

void Epoch::guarded(const std::function<void()> &body) {
    try {
        if (!stopped_) {
            body();
        }
    } catch (const std::exception &error) {
        if (!stopped_.exchange(true)) {
            fmt::print(stderr, "het-devd: stopped until the guest resets the device: {}\n",
                       error.what());
        }
        stop();
    }
}

void Epoch::serve(const het_msg_hello &hello) {
    send(bytes_of(hello));
    while (!stopped_) {
        auto command = commands_.take(HET_MAX_COMMAND_SIZE);
        if (!command) {
            await_kick(HET_PCI_COMMANDS);
            continue;
        }
        const auto head = decode<het_command>(*command);
        auto run = [this, bytes = std::move(*command)] {
            guarded([&] { send(bytes_of(executor_.execute(bytes))); });
        };
        if (!dispatcher_.post(head, std::move(run))) {
            send(bytes_of(refusal(head, Error(EBUSY, "too many commands are in flight"))));
        }
    }
}

void Epoch::send(Bytes message) {
    const std::scoped_lock lock(send_mutex_);
    while (!messages_.give(message)) {
        await_kick(HET_PCI_MESSAGES);
    }
    interrupt_();
}

void Epoch::await_kick(het_pci_queue queue) {
    const int kick = queues_.at(queue).kick.get();
    std::array<pollfd, 2> events{{{stop_event_.get(), POLLIN}, {kick, POLLIN}}};
    checked(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "can't wait for a kick");
    if (stopped_) {
        throw Error(ESHUTDOWN, "the device has been stopped");
    }
    eventfd_t count = 0;
    if (eventfd_read(kick, &count) < 0 && errno != EAGAIN) {
        checked(-1, "can't read a kick");
    }
}

} // namespace het::devd::vhost
