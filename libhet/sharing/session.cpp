// SPDX-License-Identifier: MIT
#include "sharing/session.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cstring>
#include <vector>

namespace het::core::board {
namespace {

constexpr std::size_t descriptor_count = 3;

Descriptor connect_to(const std::filesystem::path &dir) {
    const Descriptor folder(dir, O_PATH | O_DIRECTORY);
    Descriptor socket = take_or_throw(
        ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make", "a socket");
    const sockaddr_un address = socket_address(folder.get());
    if (connect(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0) {
        throw file_error("connect to", dir / socket_name);
    }
    return socket;
}

bool answers(const Descriptor &socket, std::chrono::milliseconds patience) {
    pollfd wanted{socket.get(), POLLIN};
    while (poll(&wanted, 1, static_cast<int>(patience.count())) < 0 && errno == EINTR) {
    }
    return wanted.revents != 0;
}

std::vector<Descriptor> receive(const Descriptor &socket) {
    Welcome welcome{};
    iovec data{&welcome, sizeof welcome};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(descriptor_count * sizeof(int))> control{};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const auto size = recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);

    std::vector<Descriptor> descriptors;
    if (const cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr) {
        std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
        for (const int number : numbers) {
            descriptors.emplace_back(number);
        }
    }
    if (size != sizeof welcome) {
        throw Error(ETIMEDOUT, "het-schedd doesn't answer");
    }
    if (welcome.version != layout::version) {
        throw Error(EPROTO, "het-schedd speaks version {}, and this program version {}",
                    welcome.version, layout::version);
    }
    if (welcome.error != 0 || descriptors.size() != descriptor_count) {
        throw Error(EUSERS, "het-schedd takes no more clients");
    }
    return descriptors;
}

} // namespace

Session::Session(Descriptor socket, Descriptor doorbell, Mapped<Report> report,
                 Mapped<const Leases> leases)
    : socket_(std::move(socket)), doorbell_(std::move(doorbell)), report_(std::move(report)),
      leases_(std::move(leases)) {}

std::unique_ptr<Session> Session::open(const std::filesystem::path &dir,
                                       std::chrono::milliseconds patience,
                                       const std::function<bool()> &keep_waiting) {
    Descriptor socket = connect_to(dir);
    while (!answers(socket, patience) && keep_waiting && keep_waiting()) {
    }
    auto given = receive(socket);
    return std::unique_ptr<Session>(new Session(std::move(socket), std::move(given[2]),
                                                map<Report>(given[0], "the report"),
                                                map<const Leases>(given[1], "the leases")));
}

bool Session::set_terms(const policy::Terms &terms) const {
    const auto number = static_cast<std::uint32_t>(rank_of(terms.priority) + 1);
    const bool changed = report_->priority.get() != number || report_->weight.get() != terms.weight;
    report_->priority.set(number);
    report_->weight.set(terms.weight);
    return changed;
}

std::optional<std::string> Session::weight_warning(unsigned weight) const {
    const unsigned most = leases_->max_weight.get();
    if (weight <= most) {
        return std::nullopt;
    }
    return fmt::format(
        "going on with the weight {}: a greater one needs CAP_SYS_NICE, or a greater "
        "max_weight in het-schedd's configuration",
        most);
}

void Session::ring() const { eventfd_write(doorbell_.get(), 1); }

bool Session::connected() const {
    pollfd state{socket_.get(), POLLIN};
    return poll(&state, 1, 0) <= 0;
}

void Session::hang_up() const { shutdown(socket_.get(), SHUT_RDWR); }

} // namespace het::core::board
