// SPDX-License-Identifier: MIT
#include "launch.hpp"

#include "launch_arguments.hpp"
#include "run/halves.hpp"
#include "run/partial_failure.hpp"

namespace het::devd {
namespace {

using namespace std::chrono_literals;

/// A built-in's slices are whole SIMD blocks.
constexpr std::uint64_t builtin_unit = 16;
/// After a longer slice, a gap on the device costs little, and a queued launch delays others much.
constexpr auto longest_to_queue = 5ms;

/// The dimension with the most work-groups; the outermost of equals.
unsigned longest_dim(const core::Slice &slice) {
    unsigned best = 0;
    for (unsigned dim = 1; dim < slice.dims; ++dim) {
        best = slice.groups(dim) >= slice.groups(best) ? dim : best;
    }
    return best;
}

class Launcher final : public QueuedLaunch {
public:
    Launcher(std::shared_ptr<Client> client, Job &job)
        : client_(std::move(client)), job_(job), processor_(client_->processor()),
          args_(*client_, job), working_(processor_.energy().working()) {}

    /// Returns whether it has left its last slice on the device.
    bool run();
    bool wait(std::chrono::nanoseconds patience) override;

private:
    /// What a slice is learned from and charged to.
    struct Work {
        const core::Kernel *builtin;
        RateEstimator *estimator;
        double amount;
    };
    /// Where a call stands in the launch.
    enum class Position : std::uint8_t { whole, step, last_step };
    struct Queued {
        Work work;
        Store::Pin pin;
        std::shared_ptr<void> alive;
        std::unique_ptr<InProcessRunner::Submission> submission;
    };

    void run_builtin(const Call &call, const core::JobDesc &desc, Position position);
    void run_steps(const std::vector<Step> &steps, Position position);
    void run_program();
    void run_sliced(Call call, const core::Slice &slice, unsigned dim, std::uint64_t unit,
                    const Work &work, Position position);
    void run_slice(const Call &call, const Work &work, Position position);
    Store::Pin pin_for(const Store::RunnerPtr &runner);
    void charge(const Work &work, core::Seconds time, bool more_to_come);
    [[nodiscard]] BoundCall bind(const Call &call) const;
    core::Seconds slice_time();

    std::shared_ptr<Client> client_;
    Job &job_;
    Processor &processor_;
    LaunchArguments args_;
    std::shared_ptr<void> working_;
    bool changed_memory_ = false;
    std::optional<Queued> queued_;
};

core::Seconds Launcher::slice_time() {
    const het_command head = job_.head();
    return processor_.slice_time(head.context, head.queue);
}

BoundCall Launcher::bind(const Call &call) const {
    return {call, builtin_of(call), [&](Id id) { return args_.shape_of(id); }};
}

void Launcher::charge(const Work &work, core::Seconds time, bool more_to_come) {
    changed_memory_ = true;
    work.estimator->learn(work.amount, time);
    job_.account(time, processor_.energy().launch(work.builtin, time), more_to_come);
}

Store::Pin Launcher::pin_for(const Store::RunnerPtr &runner) {
    if (auto pin = processor_.store().pin_if_ready(args_.uses, runner)) {
        return std::move(*pin);
    }
    // Moving a matrix may have to wait for the pins of this thread's own earlier launches.
    job_.finish_earlier();
    return processor_.store().pin(args_.uses, runner, job_.wait_context());
}

/// Only a slice that is at Position::whole may be left on the device.
void Launcher::run_slice(const Call &call, const Work &work, Position position) {
    job_.await_release();
    const WaitContext &wait_context = job_.wait_context();
    const auto &daemon = processor_.daemon();
    const bool queues = position == Position::whole && daemon->discrete() != nullptr &&
                        !args_.program && !args_.has_pointers() && !client_->has_had_worker() &&
                        work.amount <= work.estimator->work_in(longest_to_queue);
    if (!queues) {
        job_.finish_earlier();
    }
    std::optional<FifoLock::Guard> run_lock;
    const Store::RunnerPtr runner =
        queues ? daemon : client_->runner_for(args_.program.get(), run_lock, wait_context);
    const FifoLock::Guard guard(processor_.device_lock(), wait_context);
    Store::Pin pin = pin_for(runner);
    // A client's own kernel may never end, but a built-in in the daemon does.
    auto alive = runner == daemon ? job_.keep_alive() : nullptr;
    if (queues) {
        queued_.emplace(work, std::move(pin), std::move(alive), daemon->start(call));
    } else {
        const RunResult result = runner->run(call, wait_context);
        if (result.skipped_access) {
            job_.note_skipped_access();
        }
        charge(work, result.time, position == Position::step);
    }
}

bool Launcher::wait(std::chrono::nanoseconds patience) {
    if (!queued_) {
        return true;
    }
    try {
        const auto time = processor_.daemon()->wait(*queued_->submission, patience);
        if (time) {
            charge(queued_->work, *time, false);
        }
        return time.has_value();
    } catch (const Error &error) {
        throw changed_memory_ ? as_partial_failure(error) : error;
    }
}

void Launcher::run_sliced(Call call, const core::Slice &slice, unsigned dim, std::uint64_t unit,
                          const Work &work, Position position) {
    const std::uint64_t steps = slice.groups(dim);
    const double step_work = work.amount / static_cast<double>(steps);
    for (std::uint64_t done = 0; done < steps;) {
        const std::uint64_t left = steps - done;
        const std::uint64_t count =
            work.estimator->steps(left, step_work * static_cast<double>(left), slice_time(), unit);
        const core::Slice part = slice.cut(dim, done, done + count);
        call.range.part_begin = part.begin;
        call.range.part_end = part.end;
        done += count;
        run_slice(call, {work.builtin, work.estimator, step_work * static_cast<double>(count)},
                  done == steps ? position : Position::step);
    }
}

// NOLINTBEGIN(misc-no-recursion): each level halves the matrix
void Launcher::run_steps(const std::vector<Step> &steps, Position position) {
    for (const Step &step : steps) {
        try {
            run_builtin(step.call, bind(step.call).desc(),
                        &step == &steps.back() && position != Position::step ? Position::last_step
                                                                             : Position::step);
        } catch (const Error &error) {
            throw error.code() == EDOM
                ? core::not_positive_definite(step.rows_above + core::failed_minor(error))
                : error;
        }
    }
}

void Launcher::run_builtin(const Call &call, const core::JobDesc &desc, Position position) {
    if (desc.slice.items() == 0) {
        return;
    }
    const Work work{desc.kernel.get(), &processor_.estimator_of(*desc.kernel), desc.work.flops};
    const bool prefers_halves = !desc.split_dim || processor_.daemon()->discrete() == nullptr;
    if (prefers_halves && work.amount > work.estimator->work_in(slice_time())) {
        if (const auto steps = halves_of(call, desc); !steps.empty()) {
            run_steps(steps, position);
            return;
        }
    }
    const unsigned dim = desc.split_dim.value_or(0);
    const std::uint64_t unit =
        desc.kernel->builtin == core::Builtin::gemm_batched ? 1 : builtin_unit;
    run_sliced(call, desc.slice, dim, desc.split_dim ? unit : desc.slice.groups(dim), work,
               position);
}
// NOLINTEND(misc-no-recursion)

void Launcher::run_program() {
    const Call &call = args_.call;
    Work work{nullptr, &args_.program->estimator, 1};
    for (const std::uint64_t size : call.range.range) {
        work.amount *= static_cast<double>(std::max<std::uint64_t>(size, 1));
    }
    // Resolving the range costs a round trip to the worker, so skip it if there is surely one
    // slice.
    if (call.range.part_end == core::Extent{} &&
        work.amount <= work.estimator->work_in(slice_time())) {
        run_slice(call, work, Position::whole);
        return;
    }
    const core::Slice slice = [&] {
        std::optional<FifoLock::Guard> run_lock;
        const Store::RunnerPtr runner =
            client_->runner_for(args_.program.get(), run_lock, job_.wait_context());
        const Store::Pin pin = pin_for(runner);
        return runner->resolve_range(call, job_.wait_context());
    }();
    if (slice.items() != 0) {
        // A slice with fewer work-groups than the device has units would leave some idle.
        const unsigned dim = longest_dim(slice);
        const auto across = slice.cut(dim, 0, 1);
        const std::uint64_t groups = across.groups(0) * across.groups(1) * across.groups(2);
        work.amount = static_cast<double>(slice.items());
        run_sliced(call, slice, dim,
                   core::ceil_div(processor_.hello().units, std::max<std::uint64_t>(groups, 1)),
                   work, Position::whole);
    }
}

bool Launcher::run() {
    if (args_.program || args_.has_pointers()) {
        job_.finish_earlier();
    }
    try {
        if (args_.program) {
            args_.copy_pointers(HET_ACCESS_READ);
            run_program();
        } else {
            const BoundCall bound = bind(args_.call);
            auto use = args_.uses.begin();
            for (const core::Arg &arg : bound.desc().args) {
                if (arg.buffer) {
                    use++->writes = core::writes(arg.use);
                }
            }
            args_.copy_pointers(HET_ACCESS_READ);
            run_builtin(args_.call, bound.desc(), Position::whole);
        }
        changed_memory_ = changed_memory_ || args_.has_pointers();
        args_.copy_pointers(HET_ACCESS_WRITE);
    } catch (const Error &error) {
        throw changed_memory_ ? as_partial_failure(error) : error;
    }
    return queued_.has_value();
}

} // namespace

void launch(const std::shared_ptr<Client> &client, Job &job) {
    if (auto launcher = std::make_unique<Launcher>(client, job); launcher->run()) {
        job.finish_later(std::move(launcher));
    }
}

} // namespace het::devd
