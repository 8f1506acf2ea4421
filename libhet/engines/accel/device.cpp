// SPDX-License-Identifier: MIT
// The accel engine: each /dev/accel node of het.ko as a discrete device.
#include "engines/accel/copier.hpp"
#include "engines/source/report.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace het::core::accel {
namespace {

std::optional<DeviceInfo::Power> power_of(const drm_het_power &power) {
    if (power.busy_mw == 0) {
        return std::nullopt;
    }
    return DeviceInfo::Power{{power.idle_mw / 1e3},
                             {power.busy_mw / 1e3},
                             power.pj_per_byte / 1e12,
                             (power.flags & DRM_HET_POWER_MEASURED) != 0 ? HET_MEASURED
                                                                         : HET_MODELLED};
}

DeviceInfo describe(const Node &node) {
    const drm_het_info &info = node.info();
    return {.engine = "accel",
            .name = node.name(),
            .description = info.description,
            .driver = "het.ko",
            .uuid = std::to_array(info.uuid),
            .memory_bytes = info.memory_bytes,
            .units = std::max(info.units, 1U),
            .nominal_flops = std::max(static_cast<double>(info.flops), 1.0),
            .nominal_start = Seconds(0.005),
            .quick_to_issue = true,
            .allocates_at_launch = true,
            .refuses_asynchronously = true,
            .float64 = node.has(DRM_HET_FEATURE_FLOAT64),
            .functions = DeviceInfo::Functions::none,
            .counted_by_driver = true,
            .prefers_pinned = node.has(DRM_HET_FEATURE_REGISTER),
            .power = power_of(info.power)};
}

class AccelDevice final : public DiscreteDevice {
public:
    explicit AccelDevice(Node node) : DiscreteDevice(describe(node)), node_(std::move(node)) {}

    std::optional<std::string> refusal(const Kernel &kernel) const override {
        if (kernel.builtin != Builtin::none) {
            return std::nullopt;
        }
        if (!language_for(node_, kernel)) {
            return "the kernel has no source in a language that the device takes";
        }
        if (language_for(node_, kernel) != DRM_HET_LANGUAGE_CUDA && source::prints(kernel)) {
            return "the kernel calls printf, whose text an accel device can't return";
        }
        if (kernel.name.size() >= sizeof drm_het_load::entry) {
            return "the kernel's name is too long for an accel device";
        }
        return std::nullopt;
    }

    void open() override {
        node_.start();
        queues_ = std::make_unique<Queues>(node_);
    }

    std::optional<Seconds> time_null_command() override {
        Seconds best = Seconds::max();
        for (int count = 0; count < 8; ++count) {
            const auto start = Clock::now();
            queues_->launches.drain(queues_->launches.submit({DRM_HET_OP_NOP})->point().seqno);
            best = std::min<Seconds>(best, Clock::now() - start);
        }
        return best;
    }

    std::unique_ptr<Program> compile(const Kernel &kernel, const Extent &group) override {
        if (const auto language = language_for(node_, kernel)) {
            return std::make_unique<DeviceProgram>(queues_->programs, kernel, *language, group,
                                                   node_.has(DRM_HET_FEATURE_IN_PLACE));
        }
        return std::make_unique<DeviceProgram>();
    }

    std::unique_ptr<Memory> allocate(const Shape &shape) override {
        return std::make_unique<DeviceMemory>(queues_->memories, shape);
    }

    std::shared_ptr<void> pin(std::span<std::byte> /*host*/) override {
        return node_.has(DRM_HET_FEATURE_REGISTER)
                   ? std::make_shared<Registration>(queues_->memories)
                   : nullptr;
    }

    std::unique_ptr<Memory> use_in_place(const Memory &host,
                                         const std::shared_ptr<void> &pin) override {
        auto registration = std::static_pointer_cast<Registration>(pin);
        if (!node_.has(DRM_HET_FEATURE_IN_PLACE) || !registration->number(host)) {
            return nullptr;
        }
        return std::make_unique<DeviceMemory>(queues_->memories, host, std::move(registration));
    }

    std::shared_ptr<Fence> upload(const Copy &copy, After after) override {
        return queues_->uploads.copy(copy, after);
    }

    std::shared_ptr<Fence> download(const Copy &copy, After after) override {
        return queues_->downloads.copy(copy, after);
    }

    std::shared_ptr<Fence> launch(Program &program, const Launch &launch, After after) override {
        const auto &loaded = static_cast<DeviceProgram &>(program);
        try {
            for (const Binding &binding : launch.args) {
                if (binding.memory != nullptr && !loaded.is_builtin()) {
                    DeviceMemory::of(binding.memory).move_to_device(queues_->launches);
                }
            }
            return queues_->launches.submit(loaded.request(launch), after);
        } catch (const Error &error) {
            fail_launch(error, /*started=*/false);
        }
    }

    /// Consecutive launches of this kind form one batch. They share a result, so none may be likely
    /// to fail.
    std::shared_ptr<Fence> launch_quietly(Program &program, const Launch &slice,
                                          After after) override {
        const Builtin builtin = slice.kernel->builtin;
        if (builtin == Builtin::none || builtin == Builtin::potrf || !after.empty()) {
            return launch(program, slice, after);
        }
        if (!quiet_) {
            quiet_ = std::make_shared<Command>(queues_->launches);
        }
        queues_->launches.add(quiet_, static_cast<DeviceProgram &>(program).request(slice));
        return nullptr;
    }

    std::shared_ptr<Fence> mark() override {
        const std::shared_ptr<Command> run = std::exchange(quiet_, nullptr);
        queues_->launches.flush();
        return run ? run : queues_->launches.submit({DRM_HET_OP_NOP});
    }

private:
    struct Queues {
        explicit Queues(const Node &node)
            : memories(node), programs(node), uploads(node, DRM_HET_OP_UPLOAD), launches(node),
              downloads(node, DRM_HET_OP_DOWNLOAD) {}

        ObjectFactory memories, programs;
        Copier uploads;
        DriverQueue launches;
        Copier downloads;
    };

    Node node_;
    std::unique_ptr<Queues> queues_;
    std::shared_ptr<Command> quiet_; ///< the launches since the last mark()
};

} // namespace
} // namespace het::core::accel

void het_engine_discover(const het::core::EngineOptions & /*options*/,
                         het::core::Devices &devices) {
    using het::core::accel::Node;
    std::error_code no_such_folder;
    const std::set<std::filesystem::path> paths(
        std::filesystem::directory_iterator("/dev/accel", no_such_folder), {});
    for (const auto &path : paths) {
        if (!std::filesystem::is_character_file(path)) {
            continue;
        }
        if (auto node = Node::open(path)) {
            devices.push_back(std::make_unique<het::core::accel::AccelDevice>(std::move(*node)));
        }
    }
}
