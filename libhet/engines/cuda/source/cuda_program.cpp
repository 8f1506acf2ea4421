// SPDX-License-Identifier: MIT
// A kernel's CUDA source.
#include "engines/cuda/source/cuda_variant.hpp"
#include "engines/cuda/source/module.hpp"
#include "engines/cuda/source/nvrtc.hpp"

namespace het::core::cuda {
namespace {

source::Contract declared_contract(const Kernel &kernel) {
    source::Contract contract{kernel.name};
    for (const Param &param : kernel.params) {
        contract.slots.push_back({param.name, param.kind});
    }
    return contract;
}

class CudaSourceProgram final : public KernelProgram {
public:
    CudaSourceProgram(const Kernel &kernel, const Extent &group, const Cubin &cubin)
        : module_(cubin.image, cubin.symbol.c_str(), declared_contract(kernel), group, 0),
          grid_(module_.address_of(grid_symbol)) {
        module_.require_alignments(alignments_symbol);
    }

    void validate(const Launch &job) const override { module_.validate(job); }

    ResultCheck submit(const Launch &launch, Launcher &launcher) override {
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

} // namespace

std::unique_ptr<CudaProgram> compile_cuda_source(const Kernel &kernel, const Extent &group,
                                                 const Target &target) {
    return std::make_unique<CudaSourceProgram>(
        kernel, group, compile_unit(wrap_cuda_source(kernel), target.capability, target.cache_dir));
}

} // namespace het::core::cuda
