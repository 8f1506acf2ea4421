// SPDX-License-Identifier: MIT
#include "local/session.hpp"

#include "dispatcher.hpp"
#include "het_control.h"
#include "reaper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

namespace het::devd::local {
namespace {

Descriptor open_control() {
    return Descriptor(checked(open("/dev/" HET_CONTROL_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC),
                              "can't open /dev/" HET_CONTROL_NAME
                              ", which needs root and `modprobe het`"));
}

/// One attachment to the node.
class Epoch final : public Transport {
public:
    Epoch(Processor &processor, const het_msg_hello &hello, const std::string &name)
        : dispatcher_(processor, *this) {
        het_control_attach attach{.hello = hello};
        attach.hello.head.epoch = dispatcher_.epoch();
        name.copy(attach.name, sizeof attach.name - 1);
        checked(ioctl(control_.get(), HET_CONTROL_ATTACH, &attach),
                fmt::format("can't serve {}", name).c_str());
        dispatcher_.report_power();
    }

    /// Returns the errno with which the driver dropped the server.
    int serve() {
        std::vector<std::byte> space(std::size_t{8} * HET_MAX_COMMAND_SIZE);
        Outbox &outbox = dispatcher_.outbox();
        for (;;) {
            std::array<pollfd, 2> events{
                {{control_.get(), POLLIN}, {outbox.timer().get(), POLLIN}}};
            checked(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)),
                    "can't wait for commands");
            const auto got = read(control_.get(), space.data(), space.size());
            if (got >= 0) {
                dispatcher_.receive(Bytes(space).first(got));
            } else if (errno == ECONNRESET || errno == ENODEV) {
                return errno;
            } else if (errno != EAGAIN && errno != EINTR) {
                checked(got, "can't read commands");
            }
            outbox.flush();
        }
    }

    /// If it fails, the driver has dropped the server, and serve() sees that.
    void send(Bytes messages) noexcept override {
        TEMP_FAILURE_RETRY(write(control_.get(), messages.data(), messages.size()));
    }

    void copy(const het_command &command, const Transfer &transfer, Faults & /*faults*/) override {
        const het_control_copy copy{
            command.id,         transfer.window,
            transfer.access,    transfer.offset,
            transfer.row_bytes, transfer.rows,
            transfer.pitch,     reinterpret_cast<std::uintptr_t>(transfer.data),
            transfer.data_pitch};
        checked(TEMP_FAILURE_RETRY(ioctl(control_.get(), HET_CONTROL_COPY, &copy)),
                transfer.access == HET_ACCESS_READ ? "the job can't read the caller's memory"
                                                   : "the job can't write the caller's memory");
    }

    /// The driver itself takes the pages away when it drops the server.
    std::shared_ptr<ClientPages> map_client_pages(const het_command &command, std::uint64_t size,
                                                  Budget &extents, Faults & /*faults*/) override {
        const het_control_pages request{command.id};
        const Descriptor file(checked(ioctl(control_.get(), HET_CONTROL_PAGES, &request),
                                      "can't open the caller's pages"));
        auto pages = std::make_shared<ClientPages>(size, extents.take(2));
        pages->map(0, size, file.get(), 0);
        return pages;
    }

private:
    Descriptor control_ = open_control();
    Dispatcher dispatcher_;
};

} // namespace

std::function<void()> attach(Processor &processor, const het_msg_hello &hello,
                             const std::string &name) {
    return [&processor, hello, name,
            epoch = std::make_shared<Epoch>(processor, hello, name)]() mutable {
        Reaper reaper;
        while (epoch->serve() == ECONNRESET) {
            reaper.destroy(std::move(epoch));
            epoch = std::make_shared<Epoch>(processor, hello, name);
        }
        epoch.reset();
    };
}

void remove(const std::string &name) {
    het_control_remove remove{};
    name.copy(remove.name, sizeof remove.name - 1);
    checked(ioctl(open_control().get(), HET_CONTROL_REMOVE, &remove),
            fmt::format("can't remove {}", name).c_str());
}

} // namespace het::devd::local
