// SPDX-License-Identifier: MIT
#include "engines/opencl/device.hpp"

#include "engines/opencl/dialect.hpp"
#include "engines/opencl/program.hpp"

namespace het::core::opencl {
namespace {

bool needs_float64(const Kernel &kernel, const Traits &traits) {
    if (kernel.builtin != Builtin::none) {
        return kernel.type == HET_F64;
    }
    return entry_for(kernel, traits).find([](const opencl_c::Token &token) {
        return opencl_c::builtin_type(token.text).value_or(opencl_c::TypeName{}).scalar == HET_F64;
    }) != nullptr;
}

/// All that doesn't depend on whose memory the device computes in.
template <class Base> class Compiler : public Base {
public:
    Compiler(DeviceInfo info, Traits traits) : Base(std::move(info)), traits_(std::move(traits)) {}

    [[nodiscard]] std::optional<std::string> refusal(const Kernel &kernel) const override {
        if (kernel.builtin == Builtin::none && kernel.opencl_source.empty()) {
            return "the kernel has no OpenCL C variant";
        }
        try {
            if (!traits_.has_extension("cl_khr_fp64") && needs_float64(kernel, traits_)) {
                return "the device has no float64";
            }
        } catch (const Error &error) {
            return error.what();
        }
        return std::nullopt;
    }

    void open() override { context_ = std::make_unique<Context>(traits_); }

    std::unique_ptr<Program> compile(const Kernel &kernel, const Extent &group) override {
        return compile_program(*context_, kernel, group);
    }

protected:
    [[nodiscard]] const Context &context() const { return *context_; }

private:
    Traits traits_;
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

class Discrete : public Compiler<DiscreteDevice> {
public:
    using Compiler::Compiler;

    void open() override {
        Compiler::open();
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

std::unique_ptr<Device> make_device(DeviceInfo info, const Traits &traits) {
    if (traits.in_place) {
        return std::make_unique<Compiler<Device>>(std::move(info), traits);
    }
    return std::make_unique<Discrete>(std::move(info), traits);
}

} // namespace het::core::opencl
