// SPDX-License-Identifier: MIT
// Kernels in OpenCL C, which het-compile has made PTX of: the program's own, and built-ins.
#include "engines/cuda/driver.hpp"
#include "engines/cuda/source/module.hpp"
#include "engines/cuda/status_pool.hpp"
#include "engines/source/report.hpp"
#include "engines/source/words.hpp"
#include "kernels/portable/builtins.hpp"

#include <map>

namespace het::core::cuda {
namespace {

/// One variant of a kernel.
class PtxModule {
public:
    PtxModule(const Kernel &kernel, const Variant &variant, const Extent &group, int capability)
        : variant_(variant),
          module_(kernel.opencl->ptx(variant, group, capability), source::device_entry,
                  source::contract_of(*kernel.opencl), group, source::word_count(variant)) {}

    void validate(const Launch &job) const { module_.validate(job); }

    void submit(const Launch &launch, Launcher &launcher, source::Report *report) const {
        source::HiddenArgs words(variant_, launch.args, report);
        module_.submit(launch, launcher, [&](const Slice &part) {
            words.set_slice(part);
            return words.all();
        });
    }

private:
    Variant variant_;
    Module module_;
};

class OpenClProgram final : public KernelProgram {
public:
    OpenClProgram(const Kernel &kernel, const Extent &group, int capability)
        : capability_(capability), module_(kernel, kernel.variant, group, capability) {
        if (source::prints(kernel)) {
            take_report_ = reports_of<source::PrintReport>();
        } else if (source::reports(kernel)) {
            take_report_ = reports_of<source::Report>();
        }
    }

    void validate(const Launch &job) const override { module_.validate(job); }
    [[nodiscard]] bool has_result_check() const override { return take_report_ != nullptr; }

    ResultCheck submit(const Launch &launch, Launcher &launcher) override {
        const auto report = has_result_check() ? take_report_() : nullptr;
        const auto variant = source::repitched_variant(launch);
        if (variant && !repitched_) {
            repitched_ = std::make_unique<PtxModule>(*launch.kernel, *variant, launch.slice.group,
                                                     capability_);
        }
        (variant ? *repitched_ : module_).submit(launch, launcher, report.get());
        if (!report) {
            return {};
        }
        return [launch, report] { source::read_report(launch, *report); };
    }

private:
    using TakeReport = std::function<std::shared_ptr<source::Report>()>;

    template <class Report> static TakeReport reports_of() {
        return [pool = std::make_shared<StatusPool<Report>>()] { return pool->take(); };
    }

    int capability_;
    PtxModule module_;
    std::unique_ptr<PtxModule> repitched_;
    TakeReport take_report_;
};

class PortableProgram final : public KernelProgram {
public:
    PortableProgram(const Kernel &kernel, const Target &target)
        : bytes_(portable::scratch_shape(kernel).bytes()),
          scratch_(portable::scratch_shape(kernel), bytes_.data()) {
        CUdevice device = 0;
        int units = 0;
        check(cuCtxGetDevice(&device), "finding the device");
        check(cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
              "counting multiprocessors");
        hardware_ = portable::cuda_hardware(target.capability, units);
        for (const auto &[routine, source] :
             portable::routines_for(kernel, hardware_, target.plugin_dir)) {
            routines_.try_emplace(routine, source, source.variant, portable::group_of(routine),
                                  target.capability);
        }
    }

    ResultCheck submit(const Launch &launch, Launcher &launcher) override {
        portable::enqueue(
            launch, {hardware_, &scratch_, [&](portable::Routine routine, const Launch &step) {
                         routines_.at(routine).submit(step, launcher, nullptr);
                     }});
        return {};
    }

private:
    Scratch bytes_;
    Memory scratch_;
    portable::Hardware hardware_;
    std::map<portable::Routine, PtxModule> routines_;
};

} // namespace

std::unique_ptr<CudaProgram> compile_opencl(const Kernel &kernel, const Extent &group,
                                            const Target &target) {
    check_group(kernel.name, group);
    return std::make_unique<OpenClProgram>(kernel, group, target.capability);
}

std::unique_ptr<CudaProgram> compile_portable_builtin(const Kernel &kernel, const Target &target) {
    if (kernel.builtin == Builtin::potrf) {
        throw Error(ENOTSUP, "the portable potrf reports its failures only through OpenCL");
    }
    return std::make_unique<PortableProgram>(kernel, target);
}

} // namespace het::core::cuda
