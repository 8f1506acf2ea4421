// SPDX-License-Identifier: MIT
// het-devd: the device behind het.ko.
#include "dma.hpp"
#include "vhost/session.hpp"

#include <CLI/CLI.hpp>

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <charconv>
#include <filesystem>

namespace het::devd {
namespace {

std::array<std::uint8_t, 16> parse_uuid(std::string text) {
    std::array<std::uint8_t, 16> uuid{};
    std::erase(text, '-');
    bool good = text.size() == 2 * uuid.size();
    for (std::size_t i = 0; good && i < uuid.size(); ++i) {
        const char *digits = &text[2 * i];
        good = std::from_chars(digits, digits + 2, uuid.at(i), 16).ptr == digits + 2;
    }
    if (!good || uuid == decltype(uuid){}) {
        throw CLI::ValidationError("--uuid", "needs 32 hexadecimal digits, not all zero");
    }
    return uuid;
}

Fd new_socket() {
    return Fd(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "can't make a socket"));
}

/// Listens at `path`, in place of a socket that a killed daemon left there.
Fd listen_at(const std::string &path) {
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
    Fd listener = new_socket();
    const std::string failure = "can't listen at " + path;
    checked(fchmod(listener.get(), S_IRUSR | S_IWUSR), failure.c_str());
    checked(bind(listener.get(), name, sizeof address), failure.c_str());
    checked(listen(listener.get(), 1), failure.c_str());
    return listener;
}

[[noreturn]] void run(const std::string &path, const Processor::Options &options) {
    Processor processor(options);
    const Fd listener = listen_at(path);
    for (;;) {
        Fd socket(checked(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC),
                          "can't accept a front end"));
        try {
            vhost::serve(processor, std::move(socket));
        } catch (const std::exception &error) {
            fmt::print(stderr, "het-devd: dropped the front end: {}\n", error.what());
        }
    }
}

} // namespace
} // namespace het::devd

int main(int argc, char **argv) {
    het::devd::Processor::Options options;
    std::string path;
    CLI::App app("Serves one of this machine's devices to a guest's het.ko, over vhost-user.",
                 "het-devd");
    app.add_option("--socket", path, "Where to listen for QEMU")->required();
    app.add_option("--device", options.device, "The device that runs every job")
        ->capture_default_str();
    app.add_option_function<std::string>(
        "--uuid", [&](const std::string &text) { options.uuid = het::devd::parse_uuid(text); },
        "Report this UUID in place of the device's");
    app.add_option("--memory", options.memory_bytes, "The most that the guest may allocate")
        ->transform(CLI::AsSizeValue(false))
        ->default_str("2GiB");
    app.add_option("--threads", options.cpu_threads, "CPU threads; 0: as many as are allowed");
    try {
        app.parse(argc, argv);
        het::devd::run(path, options);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-devd: {}\n", error.what());
        return 1;
    }
}
