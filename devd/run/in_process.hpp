// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pool.hpp"
#include "run/runner.hpp"

#include <map>

namespace het::devd {

/// Runs kernels in this process, where nothing can stop one that has started.
class InProcessRunner final : public Runner {
public:
    /// Opens the device.
    explicit InProcessRunner(std::unique_ptr<core::Device> device);

    [[nodiscard]] const core::Device &device() const { return *device_; }
    /// Null if it computes in the host's memory.
    [[nodiscard]] core::DiscreteDevice *discrete() const { return discrete_; }

    void attach(Id matrix, const Shape &shape, Pages &pages, bool all_zero) override;
    void drop(Id id) noexcept override;
    void load(Id matrix, bool all_zero) override;
    void unload(Id matrix) override;
    void push(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void pull(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void compile(Id program, const Source &source, const WaitContext &wait_context) override;
    core::Slice resolve_range(const Call &call, const WaitContext &wait_context) override;
    core::Seconds run(const Call &call, const WaitContext &wait_context) override;
    [[nodiscard]] bool alive() const override { return !lost_; }

private:
    struct Copies {
        Copies(const Shape &shape, std::byte *data) : host(shape, data) {}

        core::Memory host;
        std::unique_ptr<core::Memory> device;
    };
    /// What a program is compiled for: a work-group, the kinds of its parameters, and the
    /// fingerprint of its variant.
    using ProgramKey = std::tuple<core::Extent, std::vector<het_arg_kind>, std::uint64_t>;
    struct Compiled {
        std::shared_ptr<const core::Kernel> kernel;
        std::map<ProgramKey, std::unique_ptr<core::Program>> programs; ///< under compiler_
    };

    Copies &copies(Id matrix);
    Compiled &compiled(Id program);
    void compile_cuda(Compiled &made, core::Extent group);
    BoundCall bind(const Call &call);
    core::Program &program_of(const Call &call, const core::JobDesc &task);
    template <class Issue> core::Seconds on_queue(std::mutex &queue, const Issue &issue);

    std::unique_ptr<core::Device> device_;
    core::DiscreteDevice *discrete_;
    core::cpu::Pool pool_;
    std::atomic<bool> lost_ = false;
    std::mutex uploads_, launches_, downloads_;
    std::mutex compiler_; ///< protects builtins_ and the device's compile()
    std::map<const core::Kernel *, std::unique_ptr<core::Program>> builtins_;
    std::mutex mutex_; ///< protects the two maps below, but not what they hold
    std::map<Id, Copies> matrices_;
    std::map<Id, Compiled> programs_;
};

} // namespace het::devd
