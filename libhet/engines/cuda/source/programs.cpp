// SPDX-License-Identifier: MIT
// The three kinds of program that the CUDA engine makes from source.
#include "engines/cuda/driver.hpp"
#include "engines/cuda/source/cuda_variant.hpp"
#include "engines/cuda/source/module.hpp"
#include "engines/cuda/source/nvrtc.hpp"
#include "engines/cuda/source/traits.hpp"
#include "engines/cuda/source/translate.hpp"
#include "kernels/portable/plan.hpp"
#include "opencl_c/slicing.hpp"

#include <map>

namespace het::core::cuda {
namespace {

Cubin compile_for(const Target &target, const CompilationUnit &unit) {
    return compile_unit(unit, (10 * target.major) + target.minor, target.cache_dir);
}

class TranslatedProgram : public KernelProgram {
public:
    TranslatedProgram(const opencl_c::Entry &entry, const Extent &group, const Cubin &cubin)
        : module_(cubin, opencl_c::contract_of(entry, group), group,
                  std::tuple_size_v<opencl_c::SliceArguments>) {}

    void validate(const Launch &job) const override { module_.validate(job); }

    Verdict submit(const Launch &launch, Launcher &launcher) override {
        opencl_c::SliceArguments hidden{};
        module_.submit(launch, launcher, [&](const Slice &part) {
            return std::span<std::uint64_t>(hidden = opencl_c::slice_arguments(part));
        });
        return {};
    }

private:
    Module module_;
};

opencl_c::Contract declared_contract(const Kernel &kernel) {
    opencl_c::Contract contract{kernel.name};
    for (const Param &param : kernel.params) {
        contract.slots.push_back({param.name, param.kind});
    }
    return contract;
}

class CudaSourceProgram : public KernelProgram {
public:
    CudaSourceProgram(const Kernel &kernel, const Extent &group, const Cubin &cubin)
        : module_(cubin, declared_contract(kernel), group, 0),
          grid_(module_.address_of(grid_symbol)) {}

    void validate(const Launch &job) const override { module_.validate(job); }

    Verdict submit(const Launch &launch, Launcher &launcher) override {
        module_.submit(launch, launcher, [&](const Slice &part) {
            store(grid_words(part), launcher);
            return std::span<std::uint64_t>();
        });
        return {};
    }

    void reset(Launcher &launcher) override { store({}, launcher); }

private:
    /// There is one compute stream, so the words change only between launches.
    void store(const GridWords &words, Launcher &launcher) {
        for (std::size_t i = 0; i < words.size(); ++i) {
            if (words.at(i) != words_.at(i)) {
                launcher.store(grid_ + (i * sizeof words[0]), words.at(i));
                words_.at(i) = words.at(i);
            }
        }
    }

    Module module_;
    CUdeviceptr grid_;
    GridWords words_{}; ///< what `grid_` holds once the stream has caught up
};

/// A program of the user's, which has no other source of a first profile than its PTX.
template <class Base> class WithTraits final : public Base {
public:
    WithTraits(const auto &source, const Extent &group, const Cubin &cubin, Language language)
        : Base(source, group, cubin), traits_(cubin, language) {}

    [[nodiscard]] std::optional<Traits> traits(const Launch &job) const override {
        return traits_.of(job);
    }

private:
    SourceTraits traits_;
};

class PortableProgram : public KernelProgram {
public:
    PortableProgram(const Kernel &kernel, const Target &target)
        : bytes_(portable::scratch_shape(kernel).bytes()),
          scratch_(portable::scratch_shape(kernel), bytes_.data()) {
        CUdevice device = 0;
        int units = 0;
        check(cuCtxGetDevice(&device), "finding the device");
        check(cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
              "counting multiprocessors");
        hardware_ = {true, static_cast<unsigned>(units), (10 * target.major) + target.minor >= 61};
        for (const auto &[routine, source] : portable::routines_for(kernel, hardware_)) {
            const opencl_c::Entry entry = entry_for(source);
            const Extent group = portable::group_of(routine);
            routines_.try_emplace(routine, entry, group,
                                  compile_for(target, translate(entry, group)));
        }
    }

    Verdict submit(const Launch &launch, Launcher &launcher) override {
        portable::enqueue(
            launch, {hardware_, &scratch_, [&](portable::Routine routine, const Launch &step) {
                         routines_.at(routine).submit(step, launcher);
                     }});
        return {};
    }

private:
    Scratch bytes_;
    Memory scratch_;
    portable::Hardware hardware_;
    std::map<portable::Routine, TranslatedProgram> routines_;
};

} // namespace

std::optional<std::string> source_refusal(const Kernel &kernel) {
    try {
        if (!kernel.cuda_source.empty()) {
            wrap_cuda_source(kernel);
        } else if (!kernel.opencl_source.empty()) {
            translate(entry_for(kernel), {1, 1, 1});
        } else {
            return "the kernel has no CUDA or OpenCL C variant";
        }
    } catch (const Error &error) {
        return error.what();
    }
    return std::nullopt;
}

std::unique_ptr<CudaProgram> compile_source(const Kernel &kernel, const Extent &group,
                                            const Target &target) {
    if (!kernel.cuda_source.empty()) {
        return std::make_unique<WithTraits<CudaSourceProgram>>(
            kernel, group, compile_for(target, wrap_cuda_source(kernel)), Language::cuda);
    }
    const opencl_c::Entry entry = entry_for(kernel);
    return std::make_unique<WithTraits<TranslatedProgram>>(
        entry, group, compile_for(target, translate(entry, group)), Language::opencl_c);
}

std::unique_ptr<CudaProgram> compile_portable_builtin(const Kernel &kernel, const Target &target) {
    if (kernel.builtin == Builtin::potrf) {
        throw Error(ENOTSUP, "the portable potrf reports its failures only through OpenCL");
    }
    return std::make_unique<PortableProgram>(kernel, target);
}

} // namespace het::core::cuda
