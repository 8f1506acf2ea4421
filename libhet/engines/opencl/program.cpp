// SPDX-License-Identifier: MIT
#include "engines/opencl/program.hpp"

#include "engines/opencl/compiled_kernel.hpp"

#include <map>

namespace het::core::opencl {
namespace {

class BuiltinProgram : public OpenClProgram {
public:
    BuiltinProgram(const Context &context, const Kernel &kernel,
                   const std::filesystem::path &plugin_dir)
        : OpenClProgram(context),
          hardware_{!context.properties().is_cpu,
                    context.properties().get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)} {
        for (const auto &[routine, source] :
             portable::routines_for(kernel, hardware_, plugin_dir)) {
            routines_.try_emplace(routine, context, source, portable::group_of(routine));
        }
        const Shape shape = portable::scratch_shape(kernel);
        if (context.properties().in_place) {
            host_scratch_.resize(shape.bytes());
            scratch_ = std::make_unique<Memory>(shape, host_scratch_.data());
        } else {
            scratch_ = context.allocate(shape);
        }
    }

    void enqueue(const Launch &launch, Command &command) override {
        portable::enqueue(
            launch, {hardware_, scratch_.get(), [&](portable::Routine routine, const Launch &step) {
                         routines_.at(routine).enqueue(step, command);
                     }});
        if (!portable::leaves_status(launch)) {
            return;
        }
        if (context().properties().in_place) {
            command.finish();
            std::memcpy(command.status(), host_scratch_.data(), sizeof(portable::Status));
        } else {
            command.add("reading a status", clEnqueueReadBuffer, Buffer::of(*scratch_), CL_FALSE, 0,
                        sizeof(portable::Status), command.status());
        }
    }

private:
    portable::Hardware hardware_;
    std::map<portable::Routine, CompiledKernel> routines_;
    std::vector<std::byte> host_scratch_;
    std::unique_ptr<Memory> scratch_;
};

} // namespace

void OpenClProgram::run(const Launch &launch, Team &team) {
    team.alone([&] {
        const std::scoped_lock lock(running_);
        Command command(context_->blocking_queue());
        enqueue(launch, command);
        command.finish();
    });
}

std::unique_ptr<OpenClProgram> compile_program(const Context &context, const Kernel &kernel,
                                               const Extent &group,
                                               const std::filesystem::path &plugin_dir) {
    if (kernel.builtin != Builtin::none) {
        return std::make_unique<BuiltinProgram>(context, kernel, plugin_dir);
    }
    return std::make_unique<CompiledKernel>(context, kernel, group);
}

} // namespace het::core::opencl
