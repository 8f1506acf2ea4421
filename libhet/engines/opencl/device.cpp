// SPDX-License-Identifier: MIT
#include "engines/opencl/device.hpp"

#include "base/thread.hpp"
#include "engines/opencl/program.hpp"
#include "engines/source/report.hpp"

#include <future>
#include <mutex>

namespace het::core::opencl {
namespace {

/// PoCL and LLVM end the process if they can't start a thread or get memory. So this first takes
/// what they and libhet's own threads will need, and gives it back. It throws if it can't.
void check_headroom() {
    constexpr std::size_t address_space = std::size_t{1} << 30U;
    constexpr unsigned setup_threads = 8;
    std::vector<std::jthread> threads;
    std::promise<void> release; // destroyed before the threads are joined, which ends their wait
    const std::shared_future<void> released = release.get_future();
    while (threads.size() < (2 * std::thread::hardware_concurrency()) + setup_threads) {
        threads.push_back(start_thread("het-headroom", [released] { released.wait(); }));
    }
    if (!map_pages(address_space, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)) {
        throw Error(ENOMEM, "its compiler needs 1 GiB of address space, which the process lacks");
    }
}

cl_device_id load_device(const ListedDevice &listed) {
    // A driver sets itself up in its first calls, and not all do so safely in parallel.
    static std::mutex mutex;
    static bool started = false;
    const std::scoped_lock lock(mutex);
    if (!started) {
        check_headroom();
        started = true;
    }
    const auto devices = devices_of(listed.driver);
    if (listed.index >= devices.size() ||
        query<std::string>(clGetDeviceInfo, devices[listed.index], CL_DEVICE_NAME) !=
            listed.info.description) {
        throw Error(ENODEV, "{} no longer has the device", listed.driver);
    }
    return devices[listed.index];
}

/// The part that is common to discrete devices and those that compute in host memory.
template <class Base> class OpenClDevice : public Base {
public:
    OpenClDevice(const ListedDevice &listed, const EngineOptions &options)
        : Base(listed.info), listed_(listed), plugin_dir_(options.plugin_dir) {}

    [[nodiscard]] std::optional<std::string> refusal(const Kernel &kernel) const override {
        if (kernel.builtin == Builtin::none && !kernel.opencl) {
            return "the kernel has no OpenCL C variant";
        }
        if (!listed_.info.float64 &&
            (kernel.opencl ? kernel.opencl->signature().float64 : kernel.type == HET_F64)) {
            return "the device has no float64";
        }
        if (const Variant &variant = kernel.variant;
            variant.robust &&
            (source::checks(kernel) || !variant.no_offset || variant.null != 0 ||
             kernel.opencl->signature().linked || kernel.opencl->signature().packs_scalars)) {
            return "only het's own code checks a program's accesses, links it, or gives it a "
                   "global offset, a null pointer or over 63 arguments";
        }
        return std::nullopt;
    }

    void open() override {
        Properties properties(load_device(listed_));
        properties.in_place = !std::is_same_v<Base, DiscreteDevice>;
        context_ = std::make_unique<Context>(properties);
    }

    std::unique_ptr<Program> compile(const Kernel &kernel, const Extent &group) override {
        return compile_program(*context_, kernel, group, plugin_dir_);
    }

protected:
    [[nodiscard]] const Context &context() const { return *context_; }

private:
    ListedDevice listed_;
    std::filesystem::path plugin_dir_;
    std::unique_ptr<Context> context_;
};

/// `linear` and `pitched` are OpenCL's two calls for one direction.
std::shared_ptr<Fence> transfer(cl_command_queue queue, const Copy &copy, After after, auto linear,
                                auto pitched) {
    constexpr const char *what = "copying a buffer";
    const Shape &shape = copy.device->shape();
    const Shape &host_shape = copy.host->shape();
    const Rect rect = copy.device->local(copy.rect);
    cl_mem buffer = Buffer::of(*copy.device);
    std::byte *host = copy.host->address(copy.rect);
    auto command = std::make_shared<Command>(queue, after);
    if (rect.rows == 1 || (rect.cols == shape.cols && rect.cols == host_shape.cols)) {
        command->add(what, linear, buffer, CL_FALSE, shape.offset_of(rect),
                     rect.area() * shape.element_size, host);
    } else {
        const Extent origin{rect.col * shape.element_size, rect.row, 0};
        const Extent host_origin{};
        const Extent region{rect.cols * shape.element_size, rect.rows, 1};
        command->add(what, pitched, buffer, CL_FALSE, origin.data(), host_origin.data(),
                     region.data(), shape.pitch_bytes(), 0, host_shape.pitch_bytes(), 0, host);
    }
    command->submit();
    return command;
}

class Discrete : public OpenClDevice<DiscreteDevice> {
public:
    using OpenClDevice::OpenClDevice;

    void open() override {
        OpenClDevice::open();
        uploads_ = context().make_queue();
        launches_ = context().make_queue();
        downloads_ = context().make_queue();
    }

    std::unique_ptr<Memory> allocate(const Shape &shape) override {
        return context().allocate(shape);
    }

    std::shared_ptr<Fence> upload(const Copy &copy, After after) override {
        return transfer(uploads_.get(), copy, after, clEnqueueWriteBuffer,
                        clEnqueueWriteBufferRect);
    }

    std::shared_ptr<Fence> download(const Copy &copy, After after) override {
        return transfer(downloads_.get(), copy, after, clEnqueueReadBuffer,
                        clEnqueueReadBufferRect);
    }

    std::shared_ptr<Fence> launch(Program &program, const Launch &launch, After after) override {
        auto command = std::make_shared<Command>(launches_.get(), after);
        try {
            static_cast<OpenClProgram &>(program).enqueue(launch, *command);
        } catch (const Error &error) {
            fail_launch(error, /*started=*/!command->empty());
        }
        command->submit();
        return command;
    }

private:
    QueueHandle uploads_, launches_, downloads_;
};

} // namespace

std::unique_ptr<Device> make_device(const ListedDevice &listed, const EngineOptions &options) {
    if (listed.is_cpu && options.share_host_memory) {
        return std::make_unique<OpenClDevice<Device>>(listed, options);
    }
    return std::make_unique<Discrete>(listed, options);
}

} // namespace het::core::opencl
