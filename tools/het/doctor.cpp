// SPDX-License-Identifier: MIT
// A part is absent if het does without it, and broken if it is there and doesn't work.
#include "base/paths.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "json.hpp"
#include "status.hpp"
#include "text.hpp"

#include <het/het.hpp>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <set>

namespace het::cli {
namespace {

namespace fs = std::filesystem;
using Findings = std::vector<Finding>;

constexpr std::string_view ok = "ok", absent = "absent", broken = "broken";

std::string first_word(const fs::path &file) {
    std::string word;
    std::ifstream(file) >> word;
    return word;
}

std::set<fs::path> entries_of(const fs::path &folder) {
    std::error_code missing;
    return {fs::directory_iterator(folder, missing), {}};
}

bool has_pci_device(std::string_view vendor, std::string_view class_start) {
    return std::ranges::any_of(entries_of("/sys/bus/pci/devices"), [&](const fs::path &device) {
        return first_word(device / "vendor") == vendor &&
               first_word(device / "class").starts_with(class_start);
    });
}

/// What it takes to have het.ko under the running kernel.
std::string how_to_get_the_driver() {
    utsname system{};
    uname(&system);
    const std::string release = system.release;
    const bool old = strverscmp(system.release, "6.12") < 0;
    if (!old && release.find("cloud") == std::string::npos) {
        return fmt::format("install het-dkms and linux-headers-{}, and run `modprobe het`",
                           release);
    }
    return fmt::format(
        "Linux {} {}: install het-dkms, linux-image-6.12-amd64 and linux-headers-6.12-amd64 "
        "(after Debian 12, linux-image-amd64 and linux-headers-amd64), and reboot",
        release, old ? "is older than 6.12" : "has no DRM");
}

Finding try_device(Context &context, const het_device_info &info, const std::string &engine) {
    const std::string name = fmt::format("{}/{}", info.name, engine);
    try {
        Buffer<float> x(context, 1);
        x.write()[0] = 3;
        const Buffer<float> y(context, 1);
        axpy(context, 2.0F, x, y, {.device = context.device(name)});
        if (y.read()[0] != 6) {
            throw std::runtime_error("it gave a wrong result");
        }
        return {name, ok, info.description};
    } catch (const std::exception &error) {
        return {
            name, broken, error.what(),
            "install het and the device's driver again, or leave the engine out of HET_ENGINES"};
    }
}

Finding check_compiler() {
    try {
        Context context({.struct_size = sizeof(het_context_desc), .engines = "cpu"});
        const Buffer<int> x(context, 1);
        context.submit(AnyKernel::opencl("k", "kernel void k(global int *x) { *x = 7; }"), 1, x);
        if (x.read()[0] != 7) {
            throw std::runtime_error("it gave a wrong result");
        }
        return {"het-compile", ok, "compiles OpenCL C"};
    } catch (const std::exception &error) {
        return {"het-compile", broken, error.what(),
                "install het again, with libclang-cpp and LLVM"};
    }
}

/// With the engine named, libhet says why it is left out.
void check_engine(const std::string &engine, const char *remedy, Findings &findings) {
    Context context({.struct_size = sizeof(het_context_desc), .engines = engine.c_str()});
    const std::size_t before = findings.size();
    for (const Device &device : context.devices()) {
        if (const auto info = device.info(); info.engine == engine) {
            findings.push_back(try_device(context, info, engine));
        }
    }
    std::string warnings;
    while (const char *warning = het_context_warning(context.get())) {
        core::append_item(warnings, warning, "; ");
    }
    if (findings.size() == before) {
        findings.push_back({engine, absent, warnings.empty() ? "no device" : warnings, remedy});
    } else if (!warnings.empty()) {
        findings.push_back({engine, broken, warnings, "mend or remove what the message names"});
    }
}

Finding check_store() {
    const fs::path folder = core::state_dir();
    fs::path nearest = folder.empty() ? folder : fs::absolute(folder);
    for (std::error_code error; nearest.has_relative_path() && !fs::exists(nearest, error);) {
        nearest = nearest.parent_path();
    }
    if (access((nearest / ".").c_str(), W_OK) == 0 && !folder.empty()) {
        return {"profile store", ok, folder};
    }
    return {
        "profile store", broken,
        fmt::format("'{}' can't be written, so nothing that is learned is kept", folder.string()),
        "set HET_STATE_DIR to a folder of your own"};
}

void check_driver(Findings &findings) {
    if (!fs::exists("/sys/module/het")) {
        const bool needed = has_pci_device("0x1af4", "0x1200");
        findings.push_back({"het.ko", needed ? broken : absent,
                            needed ? "not loaded, though this guest has its device"
                                   : "not loaded; only VMs and containers need it",
                            how_to_get_the_driver()});
        return;
    }
    constexpr const char *serve =
        "run `systemctl start het-devd`, or in a guest, start het-devd on the host";
    const std::size_t before = findings.size();
    for (const fs::path &device : entries_of("/sys/class/accel")) {
        const fs::path node = "/dev/accel" / device.filename();
        if (!fs::exists(device / "epoch")) {
            continue;
        }
        if (const std::string state = first_word(device / "state"); state != "up") {
            findings.push_back({node, broken, "the device is " + state, serve});
        } else if (access(node.c_str(), R_OK | W_OK) != 0) {
            findings.push_back({node, broken, std::strerror(errno),
                                "join the group het (`adduser USER het`), and log in again"});
        } else {
            findings.push_back({node, ok, "up"});
        }
    }
    if (findings.size() == before) {
        findings.push_back({"het.ko", absent, "loaded, but it has no device", serve});
    }
}

void check_schedd(Findings &findings) {
    try {
        const auto board = read_board();
        findings.push_back({"het-schedd", ok, fmt::format("process {}", board.pid)});
        if (!board.activity.probe_attached) {
            findings.push_back({"BPF probes", absent, "not attached; its log says why",
                                "run het-schedd as root, without --no-probe"});
        } else if (!board.activity.driver_attached && fs::exists("/sys/module/het")) {
            findings.push_back({"BPF probes", broken, "not attached to het.ko; its log says why",
                                "give het-schedd and het.ko the same version"});
        } else {
            findings.push_back({"BPF probes", ok, "attached"});
        }
    } catch (const WorkFailed &error) {
        findings.push_back({"het-schedd", absent, error.what(),
                            "to share devices between programs, run `systemctl start het-schedd`"});
    }
}

} // namespace

bool doctor(bool json) {
    Findings findings;
    check_engine("cpu", "install het again", findings);
    findings.push_back(check_compiler());
    check_engine("opencl", "", findings);
    check_engine("cuda",
                 has_pci_device("0x10de", "0x03")
                     ? "install NVIDIA's driver and CUDA 12.4 or later, and build het again"
                     : "",
                 findings);
    check_driver(findings);
    if (fs::exists("/sys/module/het")) {
        check_engine("accel", "", findings);
    }
    findings.push_back(check_store());
    check_schedd(findings);
    if (json) {
        print_json(findings);
    } else {
        std::vector<Row> rows{{"PART", "STATE", "DETAIL"}};
        for (const auto &[part, state, detail, remedy] : findings) {
            rows.push_back({part, std::string(state), detail});
            if (!remedy.empty()) {
                rows.push_back({"", "", "to mend: " + remedy});
            }
        }
        print_table(rows);
    }
    return std::ranges::count(findings, broken, &Finding::state) == 0;
}

} // namespace het::cli
