// SPDX-License-Identifier: MIT
#include "engines/cpu/code.hpp"
#include "engines/cpu/partitioner.hpp"
#include "engines/cpu/programs.hpp"
#include "engines/source/contract.hpp"
#include "engines/source/report.hpp"
#include "engines/source/words.hpp"

#include <mutex>

namespace het::core::cpu {
namespace {

constexpr std::uint64_t max_group_items = 4096;
constexpr std::size_t max_local_bytes = 64U << 20U;

/// What one core needs to run chunks of a launch.
class ThreadState {
public:
    ThreadState(const LoadedCode &code, const Variant &variant, const Launch &launch,
                source::Report &report)
        : code_(code), words_(variant, launch.args, &report) {
        const auto is_local = [](const Binding &arg) {
            return arg.memory == nullptr && arg.value == nullptr;
        };
        std::size_t bytes = ceil_div(code.scratch_bytes, sizeof(Line)) * sizeof(Line);
        std::size_t next = bytes;
        for (const Binding &arg : launch.args) {
            bytes += is_local(arg) ? source::Contract::local_size(arg) : 0;
        }
        if (bytes != 0) {
            // NOLINTNEXTLINE(*-avoid-c-arrays)
            scratch_ = std::make_unique_for_overwrite<Line[]>(bytes / sizeof(Line));
        }
        std::ranges::transform(launch.args, args_.begin(), [&](const Binding &arg) -> void * {
            if (is_local(arg)) {
                return &scratch_[std::exchange(next, next + source::Contract::local_size(arg)) /
                                 sizeof(Line)];
            }
            return arg.memory != nullptr ? arg.data<void>() : const_cast<std::byte *>(arg.value);
        });
    }

    void run(const Slice &chunk, bool /*sampled*/) {
        words_.set_slice(chunk);
        code_(words_.all().data(), args_.data(), scratch_.get());
    }

private:
    struct alignas(source::local_alignment) Line {
        std::array<std::byte, source::local_alignment> bytes;
    };

    const LoadedCode &code_;
    source::HiddenArgs words_;
    std::array<void *, HET_MAX_ARGS> args_;
    std::unique_ptr<Line[]> scratch_; // NOLINT(*-avoid-c-arrays)
};

class SourceProgram final : public HostProgram {
public:
    SourceProgram(const Kernel &kernel, const Extent &group)
        : contract_(source::contract_of(*kernel.opencl)),
          code_(kernel.opencl->cpu_code(kernel.variant, group)) {
        contract_.local_bytes = max_local_bytes;
    }

    void validate(const Launch &job) const override { contract_.check(job); }

    void run(const Launch &launch, Team &team) override {
        source::Report small{};
        const auto large =
            source::prints(*launch.kernel) ? std::make_unique<source::PrintReport>() : nullptr;
        source::Report &report = large ? *large : small;
        if (const auto variant = source::repitched_variant(launch)) {
            std::call_once(repitched_once_, [&] {
                repitched_ = std::make_unique<LoadedCode>(
                    launch.kernel->opencl->cpu_code(*variant, launch.slice.group));
            });
            run_with(*repitched_, *variant, launch, team, report);
        } else {
            run_with(code_, launch.kernel->variant, launch, team, report);
        }
        source::read_report(launch, report);
    }

private:
    void run_with(const LoadedCode &code, const Variant &variant, const Launch &launch, Team &team,
                  source::Report &report) {
        Slice slice = launch.slice;
        // A kernel that can't see its groups can be shared in smaller parts.
        slice.group = contract_.whole_groups ? slice.group : Extent{code.lanes, 1, 1};
        if (Partitioner::is_one_group(slice) || team.is_one_core()) {
            ThreadState(code, variant, launch, report).run(slice, true);
            return;
        }
        partitioner_.run(slice, team, [&](unsigned /*thread*/) {
            return std::make_unique<ThreadState>(code, variant, launch, report);
        });
    }

    source::Contract contract_;
    LoadedCode code_;
    std::once_flag repitched_once_;
    std::unique_ptr<LoadedCode> repitched_;
    Partitioner partitioner_;
};

} // namespace

std::unique_ptr<HostProgram> compile_source(const Kernel &kernel, const Extent &group) {
    if (kernel.opencl->signature().uses_groups && volume(group) > max_group_items) {
        throw Error(EINVAL, "kernel '{}' has work-groups of {}; the device allows {}", kernel.name,
                    volume(group), max_group_items);
    }
    return std::make_unique<SourceProgram>(kernel, group);
}

} // namespace het::core::cpu
