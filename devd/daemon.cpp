// SPDX-License-Identifier: MIT
#include "daemon.hpp"

#include "base/text.hpp"
#include "local/session.hpp"
#include "vhost/listener.hpp"
#include "worker/serve.hpp"

#include <CLI/CLI.hpp>
#include <xxhash.h>

#include <grp.h>
#include <sys/prctl.h>

#include <charconv>
#include <climits>
#include <deque>
#include <thread>

namespace het::devd {
namespace {

struct Settings {
    Processor::Options processor;
    std::vector<std::string> devices, sockets;
    std::vector<core::Uuid> uuids;
    std::string socket_dir;
    std::optional<gid_t> socket_group;
    bool local = false;
    bool remove = false;
};

core::Uuid parse_uuid(std::string text) {
    core::Uuid uuid{};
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

/// libhet calls the CPU's UUID zero, which in a guest would mean the guest's own cores.
core::Uuid host_uuid() {
    std::array<char, HOST_NAME_MAX + 1> host{};
    checked(gethostname(host.data(), host.size() - 1), "can't read the host's name");
    return std::bit_cast<core::Uuid>(XXH3_128bits(host.data(), host.size()));
}

[[noreturn]] void die(std::string_view why) {
    fmt::print(stderr, "het-devd: {}\n", why);
    _exit(1);
}

/// Fills in the defaults, and gives each device a socket unless it is served locally.
void complete(Settings &settings) {
    if (settings.devices.empty()) {
        settings.devices =
            settings.sockets.empty() ? processor_names() : std::vector<std::string>{"cpu0"};
    }
    for (std::string &device : settings.devices) {
        device = core::lower_case(device);
        if (!settings.socket_dir.empty()) {
            std::string name = device + ".sock";
            std::ranges::replace(name, '/', '-');
            settings.sockets.push_back(std::filesystem::path(settings.socket_dir) / name);
        }
    }
    if (!settings.local && settings.sockets.size() != settings.devices.size()) {
        throw CLI::ValidationError("--socket", "is needed once for each --device");
    }
    if (settings.uuids.size() > settings.devices.size()) {
        throw CLI::ValidationError("--uuid", "is given more often than there are devices");
    }
}

/// What het.ko knows the node of device number `index` by.
std::string node_name(const Settings &settings, std::size_t index) {
    const std::string &device = settings.devices[index];
    const auto before = std::ranges::count(std::span(settings.devices).first(index), device);
    return before == 0 ? device : fmt::format("{}#{}", device, before + 1);
}

/// Returns once every device has been removed.
void serve(const Settings &settings) {
    // A worker may have this process's user, and must not read the guests' memory through /proc.
    checked(prctl(PR_SET_DUMPABLE, 0), "can't protect the daemon's memory");
    std::deque<Processor> processors;
    for (const std::string &device : settings.devices) {
        Processor::Options options = settings.processor;
        options.device.name = device;
        options.on_loss = [device] { die(device + " is lost, and only a new process can use it"); };
        processors.emplace_back(options);
    }
    std::vector<std::jthread> servers;
    for (std::size_t index = 0; index < processors.size(); ++index) {
        Processor &processor = processors[index];
        het_msg_hello hello = processor.hello();
        if (index < settings.uuids.size()) {
            std::ranges::copy(settings.uuids[index], hello.uuid);
        } else if (!settings.local && std::to_array(hello.uuid) == core::Uuid{}) {
            std::ranges::copy(host_uuid(), hello.uuid);
        }
        std::function<void()> body;
        try {
            // Here and not on the device's thread, so that nodes are numbered in this order.
            body = settings.local ? local::attach(processor, hello, node_name(settings, index))
                                  : vhost::listen(processor, hello, settings.sockets[index],
                                                  settings.socket_group);
        } catch (const std::exception &error) {
            die(error.what());
        }
        servers.emplace_back([body = std::move(body)] {
            try {
                body();
            } catch (const std::exception &error) {
                die(error.what());
            }
        });
    }
}

void describe(CLI::App &app, Settings &settings) {
    auto *const where = app.add_option_group("Where to serve")->require_option(1);
    auto *const local = where->add_flag("--local", settings.local, "Serve this machine's het.ko");
    where->add_option("--socket", settings.sockets, "Listen for QEMU here; once for each device");
    where
        ->add_option("--socket-dir", settings.socket_dir, "Listen at DIR/NAME.sock for each device")
        ->check(CLI::ExistingDirectory);
    app.add_option_function<std::string>(
           "--socket-group",
           [&](const std::string &name) {
               const group *const found = getgrnam(name.c_str());
               if (found == nullptr) {
                   throw CLI::ValidationError("--socket-group", "there is no group " + name);
               }
               settings.socket_group = found->gr_gid;
           },
           "Let this group connect too, such as that of QEMU's user")
        ->excludes(local);
    app.add_option("--device", settings.devices,
                   "A device to serve; may be repeated. Default: all, or cpu0 with --socket");
    app.add_flag("--remove", settings.remove, "Unplug the devices' nodes, and exit")->needs(local);
    app.add_option_function<std::vector<std::string>>(
        "--uuid",
        [&](const std::vector<std::string> &texts) {
            std::ranges::transform(texts, std::back_inserter(settings.uuids), parse_uuid);
        },
        "Report this UUID in place of the device's; once for each device");
    Processor::Options &options = settings.processor;
    const auto add_size = [&](const char *name, auto &size, const char *help) {
        return app.add_option(name, size, help)->transform(CLI::AsSizeValue(false));
    };
    add_size("--memory", options.memory_bytes, "The most that a device's contexts may allocate")
        ->default_str("3GiB");
    add_size("--user-memory", options.user_bytes,
             "The most that one user's may; three quarters of that by default");
    add_size("--context-memory", options.context_bytes, "The most that one context may");
    add_size("--device-memory", options.device_bytes, "The most to keep in a GPU's own memory");
    app.add_option("--threads", options.device.threads, "CPU threads; 0: as many as are allowed")
        ->check(CLI::Range(0, 4096));
    app.add_option("--workers", options.workers,
                   "Contexts of a device that may run their own kernels at once")
        ->capture_default_str();
}

} // namespace

int run_daemon(int argc, char **argv) {
    if (argc == 2 && std::string_view(argv[1]) == worker::option) {
        worker::serve();
    }
    Settings settings;
    CLI::App app("Serves this machine's devices to het.ko: its own, or a guest's.", "het-devd");
    describe(app, settings);
    try {
        app.parse(argc, argv);
        complete(settings);
        if (!settings.remove) {
            serve(settings);
        }
        for (std::size_t index = 0; settings.remove && index < settings.devices.size(); ++index) {
            local::remove(node_name(settings, index));
        }
        return 0;
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    } catch (const std::exception &error) {
        die(error.what());
    }
}

} // namespace het::devd
