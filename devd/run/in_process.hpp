// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cpu/pool.hpp"
#include "policy/profile.hpp"
#include "run/runner.hpp"

#include <map>

namespace het::devd {

/// Runs kernels in this process, where nothing can stop one that has started.
class InProcessRunner final : public Runner {
public:
    /// A launch that is on a discrete device's queue.
    struct Submission {
        explicit Submission(BoundCall call) : bound(std::move(call)) {}

        BoundCall bound;
        std::vector<core::Binding> bindings;
        core::Launch launch;
        core::Program *program = nullptr;
        std::shared_ptr<core::Fence> fence;
    };

    /// Opens the device.
    explicit InProcessRunner(std::unique_ptr<core::Device> device);

    [[nodiscard]] const core::Device &device() const { return *device_; }
    /// Null if it computes in the host's memory.
    [[nodiscard]] core::DiscreteDevice *discrete() const { return discrete_; }

    /// For a matrix at `offset` in a client's `pages`, which a discrete device pins if it can.
    void attach_registered(Id matrix, const Shape &shape, std::span<std::byte> pages,
                           std::size_t offset);
    /// Between the device's copy of one matrix and a registered one.
    void copy_directly(core::policy::Direction direction, Id on_device, const Rect &rect,
                       Id registered, const Rect &its_rect);

    /// run() in two halves, for a discrete device. Launches run in the order of their start().
    std::unique_ptr<Submission> start(const Call &call);
    std::optional<core::Seconds> wait(Submission &submission, std::chrono::nanoseconds patience);

    void attach(Id matrix, const Shape &shape, Pages &pages, bool all_zero) override;
    void drop(Id id) noexcept override;
    void load(Id matrix, bool all_zero) override;
    void unload(Id matrix) override;
    void push(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void pull(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void compile(Id program, const Source &source, const WaitContext &wait_context) override;
    core::Slice resolve_range(const Call &call, const WaitContext &wait_context) override;
    RunResult run(const Call &call, const WaitContext &wait_context) override;
    [[nodiscard]] bool alive() const override { return !lost_; }

private:
    struct Copies {
        Copies(const Shape &shape, std::byte *data) : host(shape, data) {}

        core::Memory host;
        std::unique_ptr<core::Memory> device;
        std::shared_ptr<void> pin;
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
    core::Seconds time_of_run(const Call &call);
    BoundCall bind(const Call &call);
    core::Program &program_of(const Call &call, const core::JobDesc &task);
    /// Its program is null if there is nothing to run.
    std::unique_ptr<Submission> prepare(const Call &call);
    void transfer(core::policy::Direction direction, const core::Copy &copy);
    template <class Body> auto noting_loss(const Body &body);
    template <class Body> auto launching(const Body &body);

    std::unique_ptr<core::Device> device_;
    core::DiscreteDevice *discrete_;
    core::cpu::Pool pool_;
    std::atomic<bool> lost_ = false;
    std::atomic<bool> skipped_access_ = false; ///< by the call that is running
    std::mutex uploads_, launches_, downloads_;
    std::mutex compiler_; ///< protects builtins_ and the device's compile()
    std::map<const core::Kernel *, std::unique_ptr<core::Program>> builtins_;
    std::mutex mutex_; ///< protects the two maps below, but not what they hold
    std::map<Id, Copies> matrices_;
    std::map<Id, Compiled> programs_;
};

} // namespace het::devd
