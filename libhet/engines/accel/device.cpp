// SPDX-License-Identifier: MIT
// The accel engine: each /dev/accel node of het.ko as a discrete device.
#include "engines/accel/copier.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

namespace het::core::accel {
namespace {

static_assert(+DRM_HET_TYPE_OPAQUE == +HET_OPAQUE && +DRM_HET_TYPE_I8 == +HET_I8 &&
                  +DRM_HET_TYPE_I32 == +HET_I32 && +DRM_HET_TYPE_F64 == +HET_F64,
              "the driver numbers types as libhet does");

/// Makes and frees memories on a lane of its own, so that neither queues behind other work.
class Allocator {
public:
    explicit Allocator(const Node &node) : lane_(node) {}

    std::uint64_t alloc(const Shape &shape) {
        const auto command = std::make_shared<Command>(lane_);
        std::unique_lock lock(mutex_);
        const drm_het_alloc params{++last_number_, shape.type,
                                   static_cast<__u32>(shape.element_size), shape.rows, shape.cols};
        lane_.submit(command, DRM_HET_OP_ALLOC, params, {});
        lock.unlock();
        lane_.wait(*command, Clock::time_point::max());
        return params.memory;
    }

    void free(std::uint64_t number) noexcept {
        try {
            const std::scoped_lock lock(mutex_);
            lane_.submit(std::make_shared<Command>(lane_), DRM_HET_OP_FREE, drm_het_free{number},
                         {});
        } catch (...) { // NOLINT(bugprone-empty-catch): it goes with the device or the context
        }
    }

private:
    std::mutex mutex_;
    Lane lane_;
    std::uint64_t last_number_ = 0;
};

class DeviceMemory final : public Memory {
public:
    DeviceMemory(Allocator &allocator, const Shape &shape)
        : Memory(shape), allocator_(allocator), number_(allocator.alloc(shape)) {}
    ~DeviceMemory() override { allocator_.free(number_); }

    static std::uint64_t number_of(const Memory *memory) {
        return static_cast<const DeviceMemory *>(memory)->number_;
    }

private:
    Allocator &allocator_;
    std::uint64_t number_;
};

drm_het_arg encode(const Binding &binding, const Param &param) {
    if (binding.memory) {
        const Rect view = binding.view.empty() ? Rect{0, 0, binding.view.rows, binding.view.cols}
                                               : binding.memory->local(binding.view);
        return {.kind = DRM_HET_ARG_MEMORY,
                .value = DeviceMemory::number_of(binding.memory),
                .view = {view.row, view.col, view.rows, view.cols}};
    }
    drm_het_arg arg{.kind = DRM_HET_ARG_SCALAR, .type = param.type};
    std::memcpy(&arg.value, binding.value, std::min(binding.size, sizeof arg.value));
    return arg;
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
            .takes_parts = false};
}

class AccelDevice final : public DiscreteDevice {
public:
    explicit AccelDevice(Node node) : DiscreteDevice(describe(node)), node_(std::move(node)) {}

    std::optional<std::string> refusal(const Kernel &kernel) const override {
        if (kernel.builtin == Builtin::none) {
            return "an accel device runs only built-in kernels";
        }
        return std::nullopt;
    }

    void open() override { lanes_ = std::make_unique<Lanes>(node_); }

    std::unique_ptr<Program> compile(const Kernel & /*kernel*/, const Extent & /*group*/) override {
        return std::make_unique<Program>();
    }

    std::unique_ptr<Memory> allocate(const Shape &shape) override {
        return std::make_unique<DeviceMemory>(lanes_->allocator, shape);
    }

    std::shared_ptr<Fence> upload(const Copy &copy, After after) override {
        return lanes_->uploads.copy(DeviceMemory::number_of(copy.device), copy, after);
    }

    std::shared_ptr<Fence> download(const Copy &copy, After after) override {
        return lanes_->downloads.copy(DeviceMemory::number_of(copy.device), copy, after);
    }

    std::shared_ptr<Fence> launch(Program & /*program*/, const Launch &launch,
                                  After after) override {
        std::vector<drm_het_arg> args;
        args.reserve(launch.args.size());
        for (const Binding &binding : launch.args) {
            args.push_back(encode(binding, launch.kernel->params.at(args.size())));
        }
        drm_het_launch params{.args = array_of<drm_het_arg>(args)};
        launch.kernel->name.copy(params.kernel, sizeof params.kernel - 1);
        if (launch.slice.items() != volume(launch.slice.range)) {
            std::ranges::copy(launch.slice.begin, params.begin);
            std::ranges::copy(launch.slice.end, params.end);
        }
        auto command = std::make_shared<Command>(lanes_->launches);
        lanes_->launches.submit(command, DRM_HET_OP_LAUNCH, params, after);
        return command;
    }

private:
    struct Lanes {
        explicit Lanes(const Node &node)
            : allocator(node), uploads(node, DRM_HET_OP_UPLOAD), launches(node),
              downloads(node, DRM_HET_OP_DOWNLOAD) {}

        Allocator allocator;
        Copier uploads;
        Lane launches;
        Copier downloads;
    };

    Node node_;
    std::unique_ptr<Lanes> lanes_;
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
        // A node that this user may not open is somebody else's device.
        if (!std::filesystem::is_character_file(path) || access(path.c_str(), R_OK | W_OK) != 0) {
            continue;
        }
        if (auto node = Node::open(path)) {
            devices.push_back(std::make_unique<het::core::accel::AccelDevice>(std::move(*node)));
        }
    }
}
