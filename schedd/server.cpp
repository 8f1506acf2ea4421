// SPDX-License-Identifier: MIT
#include "server.hpp"

#include "log.hpp"

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <span>

namespace het::schedd {
namespace {

using namespace std::chrono_literals;

constexpr auto throttle_period = 20ms;
/// The most notifications from one client in a period. A program that waits for each of its 100 µs
/// jobs stays within this.
constexpr unsigned most_rings = 400;
constexpr unsigned most_connects = 32;
/// Bounds the time spent accepting clients, during which leases and the heartbeat aren't updated.
constexpr auto longest_admission = 100ms;

core::Descriptor listen_in(const std::filesystem::path &dir) {
    const core::Descriptor folder(dir, O_PATH | O_DIRECTORY);
    auto socket = core::take_or_throw(
        ::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make", "a socket");
    const sockaddr_un address = board::socket_address(folder.get());
    unlinkat(folder.get(), board::socket_name, 0); // a killed daemon's
    if (bind(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0 ||
        fchmodat(folder.get(), board::socket_name, 0666, 0) != 0 ||
        listen(socket.get(), SOMAXCONN) != 0) {
        throw core::file_error("listen on", dir / board::socket_name);
    }
    return socket;
}

} // namespace

Server::Server(const board::FolderLock &folder_lock, const sigset_t &signals, Hooks hooks)
    : path_(folder_lock.dir() / board::socket_name), hooks_(std::move(hooks)),
      poller_(core::take_or_throw(epoll_create1(EPOLL_CLOEXEC), "make", "an epoll")),
      signals_(core::take_or_throw(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "make",
                                   "a signalfd")),
      listener_(listen_in(folder_lock.dir())) {
    watch(EPOLL_CTL_ADD, signals_.get(), EPOLLIN, 0, signal);
    watch(EPOLL_CTL_ADD, listener_.get(), EPOLLIN, 0, listener);
}

Server::~Server() {
    unlink(path_.c_str());
    while (!connections_.empty()) {
        drop(connections_.begin()->first);
    }
}

void Server::watch(int operation, int fd, std::uint32_t events, std::uint64_t id, Source source) {
    epoll_event event{events, {.u64 = (id * sources) + source}};
    if (epoll_ctl(poller_.get(), operation, fd, &event) != 0) {
        throw core::file_error("watch", "a descriptor");
    }
}

void Server::allow(const board::Rights &rights) {
    rights_ = rights;
    for (auto &[id, connection] : connections_) {
        connection.client->allow(rights);
    }
}

void Server::admit(core::Descriptor socket) {
    auto who = Credentials::of_peer(socket.get());
    const auto same_user = [&](const auto &each) {
        return each.second.client->credentials.uid == who.uid;
    };
    if (connections_.size() >= max_clients ||
        std::cmp_greater_equal(std::ranges::count_if(connections_, same_user),
                               max_clients_a_user)) {
        Client::reject(socket);
        throw core::Error(EUSERS, "user {} is past the limit of {} in all, or {} for each user",
                          who.uid, max_clients, max_clients_a_user);
    }
    // A child may keep the socket open, but not the contexts of its parent.
    core::Descriptor process = who.open_process();
    const std::uint64_t id = ++last_id_;
    Connection &connection =
        connections_
            .emplace(id, Connection{std::make_unique<Client>(std::move(socket), std::move(who), id,
                                                             rights_),
                                    std::move(process)})
            .first->second;
    hooks_.connected(*connection.client);
    try {
        // A client has nothing to send, so one that does is dropped as one that hangs up.
        watch(EPOLL_CTL_ADD, connection.client->socket(), EPOLLIN, id, hangup);
        watch(EPOLL_CTL_ADD, connection.client->doorbell(), EPOLLIN | EPOLLET, id, bell);
        if (connection.process) {
            watch(EPOLL_CTL_ADD, connection.process.get(), EPOLLIN, id, hangup);
        }
    } catch (const core::Error &) {
        drop(id);
        throw;
    }
}

/// Returns false if nobody was waiting.
bool Server::accept_one() {
    try {
        admit(core::take_or_throw(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC),
                                  "accept", "a connection"));
    } catch (const core::Error &error) {
        if (error.code() == EAGAIN) {
            return false;
        }
        if (const auto now = Clock::now(); error.code() != EPIPE && now >= next_warning_) {
            next_warning_ = now + 1min;
            log(Level::warning, fmt::format("refusing a client: {}", error.what()));
        }
    }
    throttle(connects_, 0, most_connects);
    return true;
}

/// Accepts many at a time, because clients that are still waiting run unshared and can starve the
/// daemon of CPU time.
void Server::accept_waiting() {
    const auto limit = Clock::now() + longest_admission;
    while (accept_one() && connects_.count < most_connects && Clock::now() < limit) {
    }
}

void Server::drop(std::uint64_t id) {
    const auto found = connections_.find(id);
    if (found == connections_.end()) {
        return;
    }
    Client &client = *found->second.client;
    hooks_.leaving(client);
    // The client has this one open too, so closing it would leave it in the set.
    epoll_ctl(poller_.get(), EPOLL_CTL_DEL, client.doorbell(), nullptr);
    connections_.erase(found);
}

void Server::set_enabled(std::uint64_t id, bool on) {
    const std::uint32_t events = on ? std::uint32_t{EPOLLIN} : 0;
    if (id == 0) {
        watch(EPOLL_CTL_MOD, listener_.get(), events, 0, listener);
    } else if (const auto found = connections_.find(id); found != connections_.end()) {
        watch(EPOLL_CTL_MOD, found->second.client->doorbell(), events | EPOLLET, id, bell);
    }
}

void Server::throttle(Throttle &throttle, std::uint64_t id, unsigned most) {
    if (const auto now = Clock::now(); now >= throttle.period_ends) {
        throttle = {0, now + throttle_period};
    }
    if (++throttle.count == most) {
        set_enabled(id, false);
        throttled_.emplace(throttle.period_ends, id);
    }
}

int Server::wait(Clock::time_point until) {
    const auto now = Clock::now();
    for (; !throttled_.empty() && throttled_.begin()->first <= now;
         throttled_.erase(throttled_.begin())) {
        set_enabled(throttled_.begin()->second, true);
    }
    until = throttled_.empty() ? until : std::min(until, throttled_.begin()->first);
    const auto left = std::chrono::nanoseconds(std::max(until, now) - now).count();
    const timespec patience{left / std::nano::den, left % std::nano::den};
    std::array<epoll_event, 64> events;
    const int count = epoll_pwait2(poller_.get(), events.data(), events.size(), &patience, nullptr);
    if (count < 0 && errno != EINTR) {
        throw core::file_error("wait for", "clients");
    }
    signalfd_siginfo caught{};
    for (const epoll_event &event : std::span(events).first(std::max(count, 0))) {
        const std::uint64_t id = event.data.u64 / sources;
        const auto source = event.data.u64 % sources;
        if (source == hangup) {
            drop(id);
        } else if (source == listener) {
            accept_waiting();
        } else if (source == signal) {
            std::ignore = read(signals_.get(), &caught, sizeof caught);
        } else if (const auto found = connections_.find(id); found != connections_.end()) {
            throttle(found->second.rings, id, most_rings);
        }
    }
    return static_cast<int>(caught.ssi_signo);
}

} // namespace het::schedd
