// SPDX-License-Identifier: MIT
// What QEMU needs to give a guest the devices that het-devd serves.
#include "base/handle.hpp"
#include "commands.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

namespace het::cli {
namespace {

using Arguments = std::vector<std::pair<std::string, std::string>>;

/// libvirt gives out the root bus's slots and the chassis numbers from the low end.
constexpr unsigned first_slot = 0x10, first_chassis = 200;
constexpr std::size_t most_sockets = 8;

std::string replaced(const std::string &text, const char *what, const char *with) {
    return std::regex_replace(text, std::regex(what), with);
}

std::string installed_version() {
    const char *const command = "qemu-system-x86_64 --version 2>/dev/null";
    // NOLINTNEXTLINE(bugprone-command-processor): all of the command is ours
    const core::Owned<std::FILE *, pclose> qemu(popen(command, "re"));
    std::array<char, 256> line{};
    if (!qemu || std::fgets(line.data(), line.size(), qemu.get()) == nullptr) {
        throw Error(ENOENT, "qemu-system-x86_64 doesn't run here, so give --qemu-version");
    }
    return line.data();
}

/// QEMU 9.2 renamed the option, and 10.2 refuses the old name.
const char *reconnect_option(const std::string &version) {
    std::smatch found;
    if (!std::regex_search(version, found, std::regex(R"((\d{1,4})\.(\d{1,4}))"))) {
        throw Error(EINVAL, "'{}' is no version of QEMU, such as 7.2", version);
    }
    return std::pair(std::stoi(found[1]), std::stoi(found[2])) < std::pair(9, 2)
               ? "reconnect=1"
               : "reconnect-ms=1000";
}

Arguments machine_arguments(const QemuOptions &options) {
    Arguments all{{"-M", "q35,memory-backend=mem"},
                  {"-m", fmt::format("{}M", options.memory_mib)},
                  {"-object", fmt::format("memory-backend-memfd,id=mem,size={}M,share=on",
                                          options.memory_mib)}};
    if (options.iommu != "none") {
        all.emplace_back("-device", options.iommu == "ats"
                                        ? "intel-iommu,intremap=on,device-iotlb=on"
                                        : "intel-iommu,intremap=on");
    }
    return all;
}

void add_devices(const QemuOptions &options, Arguments &all) {
    const char *const reconnect =
        reconnect_option(options.version.empty() ? installed_version() : options.version);
    for (std::size_t n = 0; n < options.sockets.size(); ++n) {
        // Only behind a root port does the device get ATS.
        all.emplace_back(
            "-device",
            fmt::format("pcie-root-port,id=hetport{},chassis={}{}", n, first_chassis + n,
                        options.libvirt ? fmt::format(",bus=pcie.0,addr={:#x}", first_slot + n)
                                        : ""));
        all.emplace_back("-chardev",
                         fmt::format("socket,id=hetsocket{},path={},{}", n,
                                     replaced(options.sockets[n], ",", ",,"), reconnect));
        all.emplace_back(
            "-device",
            fmt::format("vhost-user-blk-pci,bus=hetport{0},chardev=hetsocket{0},num-queues=2,"
                        "class=0x1200,disable-legacy=on,iommu_platform=on{1}",
                        n, options.iommu == "ats" ? ",ats=on" : ""));
    }
}

void print_for_shell(const Arguments &all) {
    for (const auto &[name, value] : all) {
        const bool plain = std::regex_match(value, std::regex(R"([\w,=./-]+)"));
        fmt::print("{} {}{}\n", name, plain ? value : "'" + replaced(value, "'", R"('\'')") + "'",
                   &name == &all.back().first ? "" : " \\");
    }
}

void print_for_libvirt(const QemuOptions &options, const Arguments &all) {
    fmt::print("<domain type='kvm' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>\n"
               "  <!-- Add these to a q35 machine. -->\n"
               "  <memoryBacking><source type='memfd'/><access mode='shared'/></memoryBacking>\n");
    if (options.iommu != "none") {
        fmt::print("  <features><ioapic driver='qemu'/></features>\n"
                   "  <devices><iommu model='intel'><driver intremap='on'{}/></iommu></devices>\n",
                   options.iommu == "ats" ? " iotlb='on'" : "");
    }
    fmt::print("  <qemu:commandline>\n");
    for (const auto &[name, value] : all) {
        fmt::print("    <qemu:arg value='{}'/>\n    <qemu:arg value='{}'/>\n", name,
                   replaced(replaced(replaced(value, "&", "&amp;"), "<", "&lt;"), "'", "&apos;"));
    }
    fmt::print("  </qemu:commandline>\n</domain>\n");
}

} // namespace

void qemu_args(const QemuOptions &options, bool json) {
    if (options.sockets.size() > most_sockets) {
        throw Error(E2BIG, "a guest takes at most {} devices", most_sockets);
    }
    Arguments all = options.libvirt ? Arguments() : machine_arguments(options);
    add_devices(options, all);
    if (json) {
        nlohmann::json list = nlohmann::json::array();
        for (const auto &[name, value] : all) {
            list.push_back(nlohmann::json::array({name, value}));
        }
        fmt::print("{}\n", nlohmann::json{{"arguments", list}}.dump());
    } else if (options.libvirt) {
        print_for_libvirt(options, all);
    } else {
        print_for_shell(all);
    }
}

} // namespace het::cli
