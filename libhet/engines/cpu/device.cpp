// SPDX-License-Identifier: MIT
#include "engines/cpu/device.hpp"

#include "base/paths.hpp"
#include "engines/cpu/programs.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <fstream>

namespace het::core::cpu {
namespace {

/// Stored times are filed under it, so it changes only with a release that makes them wrong.
constexpr const char *kernels_version = "0.1.0";

std::string model_name() {
    std::ifstream lines("/proc/cpuinfo");
    for (std::string line; std::getline(lines, line) && !line.empty();) {
        if (const auto colon = line.find(": ");
            line.starts_with("model name") && colon != std::string::npos) {
            return line.substr(colon + 2);
        }
    }
    return "CPU";
}

unsigned vector_bits() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        return 512;
    }
    return __builtin_cpu_supports("avx") ? 256 : 128;
#elif defined(__aarch64__)
    const int length = prctl(PR_SVE_GET_VL);
    return length > 0 ? 8 * (length & PR_SVE_VL_LEN_MASK) : 128;
#else
    return 0;
#endif
}

class CpuDevice final : public Device {
public:
    using Device::Device;

    [[nodiscard]] std::optional<std::string> refusal(const Kernel &kernel) const override {
        if (kernel.cpu || kernel.opencl || kernel.builtin != Builtin::none) {
            return std::nullopt;
        }
        return "the kernel has no CPU variant";
    }

    void open() override {}

    std::unique_ptr<Program> compile(const Kernel &kernel, const Extent &group) override {
        if (kernel.cpu) {
            return make_native_program();
        }
        if (kernel.opencl) {
            return compile_source(kernel, group);
        }
        std::unique_ptr<Program> program;
        reinterpret_cast<decltype(&het_cpu_builtin)>(
            plugin_symbol("cpu-kernels", "het_cpu_builtin"))(kernel, program);
        return program;
    }
};

} // namespace

std::unique_ptr<Device> make_device(unsigned cores, unsigned capacity) {
    return std::make_unique<CpuDevice>(DeviceInfo{
        .engine = "cpu",
        .description = model_name(),
        .driver = kernels_version,
        .kind = HET_DEVICE_CPU,
        .memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
        .units = cores,
        .vector_bits = vector_bits(),
        .nominal_flops = 6e10 * cores * capacity / 1024,
        .nominal_bytes_per_s = std::min(1.5e10 * cores, 1e11),
        .nominal_start = {},
        .is_host_pool = true});
}

} // namespace het::core::cpu
