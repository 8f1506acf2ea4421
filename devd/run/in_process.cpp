// SPDX-License-Identifier: MIT
#include "run/in_process.hpp"

#include "base/paths.hpp"
#include "engines/cpu/team.hpp"
#include "engines/source/contract.hpp"
#include "graph/builtins.hpp"
#include "graph/inference.hpp"
#include "run/devices.hpp"
#include "run/partial_failure.hpp"
#include "source/compiler.hpp"

namespace het::devd {
namespace {

using namespace std::chrono_literals;
using core::policy::Direction;

constexpr std::uint64_t usual_group = 256;

core::Kernel kernel_for(const Source &source, std::atomic<bool> &skipped_access) {
    core::Kernel kernel{.name = source.entry};
    kernel.warn = [&](const std::string &) { skipped_access = true; };
    if (source.cuda) {
        kernel.cuda_source = source.text;
        kernel.uses_groups = true;
    } else {
        core::add_opencl_variant(kernel,
                                 std::make_shared<const core::source::SourceKernel>(
                                     core::source::Compiler(plugin_folder(), core::cache_dir()),
                                     core::source::Source{.text = source.text,
                                                          .entry = source.entry,
                                                          .may_include = false}),
                                 false);
        kernel.opencl->require_valid();
    }
    kernel.fingerprint = core::fingerprint_of(kernel);
    return kernel;
}

/// Only the compiler reads CUDA's parameters, so a call's operands stand in for them.
std::shared_ptr<const core::Kernel> with_params_of(const Call &call, core::Kernel kernel) {
    for (const Operand &operand : call.operands()) {
        kernel.params.push_back({.name = fmt::format("arg{}", kernel.params.size() + 1),
                                 .kind = operand.kind,
                                 .size = operand.kind == HET_ARG_SCALAR ? operand.size : 0});
    }
    return std::make_shared<const core::Kernel>(std::move(kernel));
}

std::vector<het_arg_kind> kinds_of(const core::Kernel &kernel) {
    std::vector<het_arg_kind> kinds(kernel.params.size());
    std::ranges::transform(kernel.params, kinds.begin(), &core::Param::kind);
    return kinds;
}

} // namespace

InProcessRunner::InProcessRunner(std::unique_ptr<core::Device> device)
    : device_(std::move(device)), discrete_(dynamic_cast<core::DiscreteDevice *>(device_.get())),
      pool_(discrete_ != nullptr ? 1 : device_->info().units) {
    device_->open();
}

InProcessRunner::Copies &InProcessRunner::copies(Id matrix) {
    const std::scoped_lock lock(mutex_);
    return matrices_.at(matrix);
}

InProcessRunner::Compiled &InProcessRunner::compiled(Id program) {
    const std::scoped_lock lock(mutex_);
    return programs_.at(program);
}

template <class Body> auto InProcessRunner::noting_loss(const Body &body) {
    try {
        return body();
    } catch (const Error &error) {
        if (error.code() == ENODEV) {
            lost_ = true;
        }
        throw;
    }
}

/// For a part of a launch after which memory may have changed.
template <class Body> auto InProcessRunner::launching(const Body &body) {
    try {
        return noting_loss(body);
    } catch (const core::LaunchRefused &) {
        throw;
    } catch (const Error &error) {
        throw as_partial_failure(error);
    }
}

void InProcessRunner::transfer(Direction direction, const core::Copy &copy) {
    if (copy.rect.empty()) {
        return;
    }
    const bool up = direction == Direction::upload;
    noting_loss([&] {
        const std::scoped_lock lock(up ? uploads_ : downloads_);
        const auto fence = up ? discrete_->upload(copy, {}) : discrete_->download(copy, {});
        while (!fence->wait(1s)) {
        }
    });
}

void InProcessRunner::attach(Id matrix, const Shape &shape, Pages &pages, bool /*all_zero*/) {
    const std::scoped_lock lock(mutex_);
    matrices_.try_emplace(matrix, shape, pages.bytes().data());
}

void InProcessRunner::attach_registered(Id matrix, const Shape &shape, std::span<std::byte> pages,
                                        std::size_t offset) {
    auto pin = discrete_ != nullptr ? discrete_->pin(pages) : nullptr;
    const std::scoped_lock lock(mutex_);
    matrices_.try_emplace(matrix, shape, &pages[offset]).first->second.pin = std::move(pin);
}

void InProcessRunner::copy_directly(Direction direction, Id on_device, const Rect &rect,
                                    Id registered, const Rect &its_rect) {
    const Copies &theirs = copies(registered);
    core::Memory host(theirs.host.shape(), theirs.host.address({}));
    host.place({rect.row - its_rect.row, rect.col - its_rect.col});
    transfer(direction, {copies(on_device).device.get(), &host, rect, theirs.pin.get()});
}

void InProcessRunner::drop(Id id) noexcept {
    std::unique_lock lock(mutex_);
    const auto matrix = matrices_.extract(id);
    const auto program = programs_.extract(id);
    lock.unlock(); // a device may take long to free them
}

void InProcessRunner::load(Id matrix, bool all_zero) {
    Copies &both = copies(matrix);
    const Shape &shape = both.host.shape();
    both.device = discrete_->allocate(core::shape_for(shape, shape.whole()));
    try {
        if (!all_zero) {
            push(matrix, shape.whole(), {});
        }
    } catch (...) {
        both.device.reset();
        throw;
    }
}

void InProcessRunner::unload(Id matrix) { copies(matrix).device.reset(); }

void InProcessRunner::push(Id matrix, const Rect &rect, const WaitContext & /*wait_context*/) {
    const Copies &both = copies(matrix);
    transfer(Direction::upload, {both.device.get(), &both.host, rect});
}

void InProcessRunner::pull(Id matrix, const Rect &rect, const WaitContext & /*wait_context*/) {
    const Copies &both = copies(matrix);
    transfer(Direction::download, {both.device.get(), &both.host, rect});
}

void InProcessRunner::compile_cuda(Compiled &made, core::Extent group) {
    group[0] = group[0] == 0 ? usual_group : group[0];
    std::ranges::replace(group, 0, 1);
    const std::scoped_lock compiling(compiler_);
    try {
        made.programs[{group, {}, made.kernel->fingerprint}] =
            device_->compile(*made.kernel, group);
    } catch (const core::source::ParameterCountError &) { // NOLINT(bugprone-empty-catch)
        // The source has compiled. Its parameters are known only at its first launch.
    }
}

void InProcessRunner::compile(Id program, const Source &source,
                              const WaitContext & /*wait_context*/) {
    Compiled made{std::make_shared<const core::Kernel>(kernel_for(source, skipped_access_))};
    if (const auto reason = device_->refusal(*made.kernel)) {
        throw Error(ENOEXEC, "{}", *reason);
    }
    // How OpenCL C is compiled depends on a launch's arguments.
    if (source.cuda) {
        compile_cuda(made, source.group);
    }
    const std::scoped_lock lock(mutex_);
    programs_.try_emplace(program, std::move(made));
}

BoundCall InProcessRunner::bind(const Call &call) {
    auto kernel = call.program == 0 ? builtin_of(call) : compiled(call.program).kernel;
    return {call, kernel->cuda_source.empty() ? kernel : with_params_of(call, *kernel),
            [&](Id id) { return copies(id).host.shape(); }};
}

core::Program &InProcessRunner::program_of(const Call &call, const core::JobDesc &task) {
    const std::scoped_lock lock(compiler_);
    auto &program =
        call.program == 0
            ? builtins_[task.kernel.get()]
            : compiled(call.program)
                  .programs[{task.slice.group, kinds_of(*task.kernel), task.kernel->fingerprint}];
    if (!program) {
        if (const auto reason = device_->refusal(*task.kernel)) {
            throw Error(ENOEXEC, "{}", *reason);
        }
        program = device_->compile(*task.kernel, task.slice.group);
    }
    return *program;
}

core::Slice InProcessRunner::resolve_range(const Call &call, const WaitContext & /*wait_context*/) {
    return bind(call).desc().slice;
}

std::unique_ptr<InProcessRunner::Submission> InProcessRunner::prepare(const Call &call) {
    auto made = std::make_unique<Submission>(bind(call));
    const core::JobDesc &task = made->bound.desc();
    if (task.slice.items() == 0) {
        return made;
    }
    for (const core::Arg &arg : task.args) {
        const std::size_t index = made->bindings.size();
        core::Binding &binding = made->bindings.emplace_back(made->bound.binding(index));
        if (arg.buffer) {
            Copies &both = copies(call.all.at(index).value);
            binding.memory = discrete_ != nullptr ? both.device.get() : &both.host;
        }
    }
    made->launch = {task.kernel.get(), task.slice, made->bindings};
    made->program = &program_of(call, task);
    made->program->validate(made->launch);
    return made;
}

std::unique_ptr<InProcessRunner::Submission> InProcessRunner::start(const Call &call) {
    auto submission = prepare(call);
    if (submission->program != nullptr) {
        submission->fence = launching([&] {
            const std::scoped_lock lock(launches_);
            return discrete_->launch(*submission->program, submission->launch, {});
        });
    }
    return submission;
}

std::optional<core::Seconds> InProcessRunner::wait(Submission &submission,
                                                   std::chrono::nanoseconds patience) {
    return submission.fence ? launching([&] { return submission.fence->wait(patience); })
                            : core::Seconds{};
}

RunResult InProcessRunner::run(const Call &call, const WaitContext & /*wait_context*/) {
    const core::Seconds time = time_of_run(call);
    return {time, skipped_access_.exchange(false)};
}

core::Seconds InProcessRunner::time_of_run(const Call &call) {
    if (discrete_ != nullptr) {
        for (const auto submission = start(call);;) {
            if (const auto time = wait(*submission, 1s)) {
                return *time;
            }
        }
    }
    const auto prepared = prepare(call);
    if (prepared->program == nullptr) {
        return {};
    }
    return launching([&] {
        core::cpu::PoolTeam team(pool_, 1);
        const auto start = core::Clock::now();
        static_cast<core::HostProgram *>(prepared->program)->run(prepared->launch, team);
        return core::Seconds(core::Clock::now() - start);
    });
}

} // namespace het::devd
