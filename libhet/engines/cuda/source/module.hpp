// SPDX-License-Identifier: MIT
#pragma once

#include "base/handle.hpp"
#include "engines/cuda/launcher.hpp"
#include "engines/source/contract.hpp"

namespace het::core::cuda {

/// One compiled kernel, loaded into the current context.
class Module {
public:
    /// The function takes `hidden` arguments of 64 bits, and then those of the contract, in which
    /// this fills in what only the compiler knows. Throws ENOEXEC if it takes others.
    Module(const std::string &image, const char *entry, source::Contract contract,
           const Extent &group, std::size_t hidden);

    [[nodiscard]] CUdeviceptr address_of(const char *symbol) const;
    /// Refuses launches whose views lack the alignments that this array of the module has.
    void require_alignments(const char *symbol);

    void validate(const Launch &launch) const { contract_.check(launch); }

    /// Launches each part of the slice that fits a grid, after `prepare` has given the part's
    /// hidden arguments.
    void submit(const Launch &launch, Launcher &launcher,
                const std::function<std::span<std::uint64_t>(const Slice &)> &prepare) const;

private:
    void read_parameters();

    void read_limits(const Extent &group);

    source::Contract contract_;
    std::size_t hidden_;
    Owned<CUmodule, cuModuleUnload> module_;
    CUfunction function_ = nullptr;
};

/// Throws EINVAL if CUDA, or a kernel that allows `most` work-items, can't have such groups.
void check_group(const std::string &kernel, const Extent &group, std::uint64_t most = 1024);

} // namespace het::core::cuda
