// SPDX-License-Identifier: MIT
#include "vhost/listener.hpp"

#include "vhost/session.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace het::devd::vhost {
namespace {

Descriptor new_socket() {
    return Descriptor(
        checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "can't make a socket"));
}

/// In place of a socket that a killed daemon left there.
Descriptor listen_at(const std::string &path, std::optional<gid_t> group) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.empty() || path.size() >= sizeof address.sun_path) {
        throw Error(EINVAL, "a socket's path has from 1 to {} bytes", sizeof address.sun_path - 1);
    }
    path.copy(address.sun_path, path.size());
    const auto *name = reinterpret_cast<const sockaddr *>(&address);

    if (std::filesystem::is_socket(path) && connect(new_socket().get(), name, sizeof address) < 0 &&
        errno == ECONNREFUSED) {
        std::filesystem::remove(path);
    }
    Descriptor listener = new_socket();
    const std::string failure = "can't listen at " + path;
    checked(fchmod(listener.get(), S_IRUSR | S_IWUSR), failure.c_str());
    checked(bind(listener.get(), name, sizeof address), failure.c_str());
    if (group) {
        checked(chown(path.c_str(), -1, *group), failure.c_str());
        checked(chmod(path.c_str(), S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP), failure.c_str());
    }
    checked(::listen(listener.get(), 1), failure.c_str());
    return listener;
}

[[noreturn]] void serve_each(Processor &processor, const het_msg_hello &hello,
                             const Descriptor &listener) {
    for (;;) {
        Descriptor socket(checked(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC),
                                  "can't accept a front end"));
        try {
            serve(processor, hello, std::move(socket));
        } catch (const std::exception &error) {
            fmt::print(stderr, "het-devd: dropped the front end: {}\n", error.what());
        }
    }
}

} // namespace

std::function<void()> listen(Processor &processor, const het_msg_hello &hello,
                             const std::string &path, std::optional<gid_t> group) {
    return [&processor, hello, listener = std::make_shared<Descriptor>(listen_at(path, group))] {
        serve_each(processor, hello, *listener);
    };
}

} // namespace het::devd::vhost
