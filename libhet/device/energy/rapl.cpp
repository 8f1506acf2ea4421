// SPDX-License-Identifier: MIT
#include "base/error.hpp"
#include "base/sysfs.hpp"
#include "device/energy/counter.hpp"

namespace het::core::energy {
namespace {

struct Package {
    std::filesystem::path file;
    std::uint64_t range; ///< in µJ, as is the next
    std::uint64_t latest;
};

class Rapl final : public Counter {
public:
    explicit Rapl(std::vector<Package> packages) : packages_(std::move(packages)) {}

    Joules read() override {
        for (Package &package : packages_) {
            const auto now = read_value<std::uint64_t>(package.file);
            if (!now || *now > package.range) {
                throw Error(EIO, "{} holds no count within its range", package.file.string());
            }
            microjoules_ += *now + (*now < package.latest ? package.range : 0) - package.latest;
            package.latest = *now;
        }
        return {1e-6 * static_cast<double>(microjoules_)};
    }

private:
    std::vector<Package> packages_;
    std::uint64_t microjoules_ = 0;
};

} // namespace

std::unique_ptr<Counter> open_rapl(const std::filesystem::path &root) {
    std::vector<Package> packages;
    for (const auto &zone : entries_of(root / "sys/class/powercap")) {
        // The cores' zones, "psys" and intel-rapl-mmio would count the same energy again.
        if (!zone.filename().string().starts_with("intel-rapl:") ||
            !read_value<std::string>(zone / "name").value_or("").starts_with("package-")) {
            continue;
        }
        const auto range = read_value<std::uint64_t>(zone / "max_energy_range_uj");
        const auto count = read_value<std::uint64_t>(zone / "energy_uj");
        if (!range || !count || *count > *range) {
            return nullptr;
        }
        packages.push_back({zone / "energy_uj", *range, *count});
    }
    return packages.empty() ? nullptr : std::make_unique<Rapl>(std::move(packages));
}

} // namespace het::core::energy
