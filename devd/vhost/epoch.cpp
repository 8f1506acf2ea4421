// SPDX-License-Identifier: MIT
#include "vhost/epoch.hpp"

#include "vhost/windows.hpp"

#include <poll.h>
#include <sys/eventfd.h>

namespace het::devd::vhost {
namespace {

using namespace std::chrono_literals;

/// After a command, the reader looks for the next for this long before it sleeps. That saves the
/// guest an exit and the reader a wake-up.
constexpr auto polling = 300us;
/// Where other threads want the core, one that yields waits out their time slice, while one that is
/// woken runs at once. So a yield that takes this long ends polling for a while.
constexpr auto crowded_yield = 1ms;
constexpr auto no_polling = 200ms;

} // namespace

Epoch::Epoch(Processor &processor, const het_msg_hello &hello, GuestMemory &memory, Queues queues,
             std::function<void()> interrupt)
    : queues_(std::move(queues)), interrupt_(std::move(interrupt)),
      stop_event_(checked(eventfd(0, EFD_CLOEXEC), "can't make an eventfd")), memory_(memory),
      commands_(memory_, queues_[HET_PCI_COMMANDS].layout),
      messages_(memory_, queues_[HET_PCI_MESSAGES].layout), dispatcher_(processor, *this),
      reader_([this, hello] { guarded([&] { serve(hello); }); }) {}

void Epoch::stop() {
    stopped_ = true;
    eventfd_write(stop_event_.get(), 1);
}

void Epoch::guarded(const std::function<void()> &body) noexcept {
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

bool Epoch::take_commands() {
    const std::uint16_t before = commands_.position();
    // Bounded, so that replies leave even while the driver never pauses.
    for (int count = 0; count < HET_MAX_IN_FLIGHT; ++count) {
        const auto commands = commands_.take(HET_MAX_COMMAND_SIZE);
        if (!commands) {
            break;
        }
        dispatcher_.receive(*commands);
    }
    if (commands_.position() == before) {
        return false;
    }
    dispatcher_.outbox().flush();
    return true;
}

void Epoch::poll_commands() {
    auto active = core::Clock::now();
    if (active < crowded_until_) {
        return;
    }
    commands_.want_kicks(false);
    for (auto now = active; !stopped_ && now < active + polling;) {
        if (take_commands()) {
            now = active = core::Clock::now();
            continue;
        }
        std::this_thread::yield();
        const auto before = std::exchange(now, core::Clock::now());
        if (now - before > crowded_yield) {
            crowded_until_ = now + no_polling;
        }
    }
    commands_.want_kicks(true);
}

void Epoch::serve(het_msg_hello hello) {
    Outbox &outbox = dispatcher_.outbox();
    hello.head.epoch = dispatcher_.epoch();
    messages_.want_kicks(true);
    commands_.want_kicks(true);
    outbox.post(bytes_of(hello), Outbox::Send::on_flush);
    dispatcher_.report_power();
    while (!stopped_) {
        poll_commands();
        while (!take_commands()) {
            if (await_kick(HET_PCI_COMMANDS, outbox.timer().get())) {
                outbox.flush();
            }
        }
    }
}

void Epoch::send(Bytes messages) noexcept {
    guarded([&] {
        while (!messages_.give(messages)) {
            interrupt_();
            await_kick(HET_PCI_MESSAGES);
        }
        if (messages_.wants_interrupt()) {
            interrupt_();
        }
    });
}

void Epoch::copy(const het_command &command, const Transfer &transfer, Faults &faults) {
    copy_window(memory_, command, transfer, faults);
}

std::shared_ptr<ClientPages> Epoch::map_client_pages(const het_command & /*command*/,
                                                     std::uint64_t size, Budget &extents,
                                                     Faults &faults) {
    return memory_.map(registered_segments(size, faults), extents, faults.waits());
}

bool Epoch::await_kick(het_pci_queue queue, int timer) {
    const int kick = queues_.at(queue).kick.get();
    std::array<pollfd, 3> events{{{kick, POLLIN}, {timer, POLLIN}, {stop_event_.get(), POLLIN}}};
    checked(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "can't wait for a kick");
    if (stopped_) {
        throw Error(ESHUTDOWN, "the device has been stopped");
    }
    eventfd_t count = 0;
    errno = EPROTO;
    if (events[0].revents != 0 && eventfd_read(kick, &count) < 0 && errno != EAGAIN) {
        checked(-1, "can't read a kick");
    }
    return events[1].revents != 0;
}

} // namespace het::devd::vhost
