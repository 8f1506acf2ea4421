// SPDX-License-Identifier: MIT
#include "engines/cuda/callback.hpp"

#include "engines/access_check.hpp"
#include "engines/cuda/launcher.hpp"

namespace het::core::cuda {
namespace {

/// A callback that is given the stream.
class StreamCallback final : public CudaProgram {
public:
    [[nodiscard]] bool needs_own_thread() const override { return true; }

    ResultCheck enqueue(const Launch &launch, CUstream stream) override {
        const NativeArgs args(launch);
        het_call call = args.call(launch.slice);
        call.stream = stream;
        launch.kernel->cuda(call);
        return {};
    }
};

/// A call whose `launch` leads to a Launcher.
class LaunchingCall : public het_call {
public:
    LaunchingCall(const het_call &call, Launcher &launcher) : het_call(call), launcher_(launcher) {
        launch = forward;
    }

    /// Reports the driver's error in preference to the callback's, because it is more specific.
    void run(const Kernel &kernel) {
        try {
            kernel.cuda(*this);
        } catch (...) {
            if (!error_) {
                throw;
            }
        }
        if (error_) {
            throw Error(error_->code(), "{}: {}", kernel.name, error_->what());
        }
    }

private:
    static int forward(const het_call *call, const het_launch *kernel) noexcept {
        const auto &self = static_cast<const LaunchingCall &>(*call);
        try {
            if (kernel == nullptr || kernel->struct_size != sizeof *kernel) {
                throw Error(EINVAL, "a launch's struct_size must be its sizeof");
            }
            self.launcher_.launch(*kernel);
            return 0;
        } catch (...) {
            return -self.error_.emplace(current_error()).code();
        }
    }

    Launcher &launcher_;
    mutable std::optional<Error> error_;
};

/// A callback with HET_KERNEL_LAUNCHES, such as a functor's.
class LaunchingCallback final : public KernelProgram {
public:
    LaunchingCallback(std::shared_ptr<Violations> violations, const SideStreams &sides)
        : violations_(std::move(violations)), sides_(sides) {}

    ResultCheck submit(const Launch &launch, Launcher &launcher) override {
        const Kernel &kernel = *launch.kernel;
        const NativeArgs args(launch);
        LaunchingCall call(args.call(launch.slice), launcher);
        if (!kernel.checks_accesses || launch.checks == Checks::none) {
            call.run(kernel);
            return {};
        }
        const auto footprints = footprints_of(launch);
        const auto violation = violations_->take();
        const het_check check{footprints.data(), violation.get(),
                              launch.checks == Checks::all ? 1U : 0U};
        std::size_t parts = 0;
        const auto run = [&](const Slice &part, bool checked) {
            // One after another, each part would take as long as the slowest work-item in it.
            if (launch.checks == Checks::sample) {
                launcher.branch(sides_.at(parts++ % sides_.size()).get());
            }
            set_items(call, part);
            call.check = checked ? &check : nullptr;
            call.run(kernel);
        };
        launch.checks == Checks::all ? run(launch.slice, true) : cut_out_sample(launch.slice, run);
        return [&kernel, violation] { refuse_violation(kernel, *violation); };
    }

private:
    std::shared_ptr<Violations> violations_;
    const SideStreams &sides_;
};

} // namespace

std::unique_ptr<CudaProgram> wrap_callback(const Kernel &kernel,
                                           std::shared_ptr<Violations> violations,
                                           const SideStreams &sides) {
    if (kernel.describes_launches) {
        return std::make_unique<LaunchingCallback>(std::move(violations), sides);
    }
    return std::make_unique<StreamCallback>();
}

} // namespace het::core::cuda
