// SPDX-License-Identifier: MIT
#include "launch.hpp"

#include "run/partial_failure.hpp"

namespace het::devd {
namespace {

constexpr std::uint32_t both_ways = HET_ACCESS_READ | HET_ACCESS_WRITE;
/// A built-in's slices are whole SIMD blocks.
constexpr std::uint64_t builtin_unit = 16;

core::Extent extent_of(std::span<const __le64, 3> numbers) {
    return {numbers[0], numbers[1], numbers[2]};
}

core::Use use_of(std::uint32_t access) {
    if (access > both_ways) {
        throw Error(EINVAL, "an argument has the unknown access {:#x}", access);
    }
    return std::array{HET_USE_DEFAULT, HET_READ, HET_WRITE, HET_USE_DEFAULT}.at(access);
}

/// The dimension with the most work-groups; the outermost of equals.
unsigned longest_dim(const core::Slice &slice) {
    unsigned best = 0;
    for (unsigned dim = 1; dim < slice.dims; ++dim) {
        best = slice.groups(dim) >= slice.groups(best) ? dim : best;
    }
    return best;
}

class Launcher {
public:
    Launcher(Client &client, Job &job);
    void run();

private:
    struct Pointer {
        std::uint32_t index;
        het_cmd_arg arg;
        Store::Matrix *matrix;
    };
    /// The launch as steps along one dimension.
    struct Slicing {
        core::Slice slice;
        unsigned dim;
        double work;
        std::uint64_t unit;
    };

    void add_scalar(core::Type type, Bytes value);
    void add_matrix(const Client::Matrix &matrix, const het_cmd_arg &arg);
    void add(const het_cmd_arg &arg);
    void copy_pointers(std::uint32_t access);
    void run_builtin();
    void run_program();
    void run_sliced(const Slicing &slicing, RateEstimator &estimator);
    core::Seconds run_slice(bool last);
    core::Seconds slice_time();

    Client &client_;
    Job &job_;
    Processor &processor_;
    Call call_;
    std::size_t data_size_ = 0;
    std::shared_ptr<Client::Program> program_;
    std::map<Id, Client::Matrix> matrices_; ///< held against a free on another queue
    std::vector<Store::Use> uses_;          ///< of the operands that are matrices
    std::vector<Pointer> pointers_;
};

Launcher::Launcher(Client &client, Job &job)
    : client_(client), job_(job), processor_(client.processor()) {
    const auto launch = job.body<het_cmd_launch>();
    if (launch.arg_count > HET_MAX_ARGS) {
        throw Error(E2BIG, "a launch has at most {} arguments", HET_MAX_ARGS);
    }
    std::ranges::copy(launch.kernel, call_.builtin.begin());
    call_.range = {launch.dims, extent_of(launch.range), extent_of(launch.group),
                   extent_of(launch.begin), extent_of(launch.end)};
    if (launch.program != 0) {
        program_ = client.program(launch.program);
        call_.program = program_->id;
        if (call_.range.group == core::Extent{}) {
            call_.range.group = program_->source.group;
        }
    }
    for (std::size_t index = 0; index < launch.arg_count; ++index) {
        add(decode<het_cmd_arg>(job.bytes(), launch.args_offset + (index * sizeof(het_cmd_arg))));
    }
}

void Launcher::add_scalar(core::Type type, Bytes value) {
    if (value.size() > call_.data.size() - data_size_) {
        throw Error(E2BIG, "a launch has at most {} bytes of scalars", call_.data.size());
    }
    std::ranges::copy(value, call_.data.data() + data_size_);
    call_.all.at(call_.count++) = {
        .type = type, .size = static_cast<std::uint32_t>(value.size()), .value = data_size_};
    data_size_ += value.size();
}

void Launcher::add_matrix(const Client::Matrix &matrix, const het_cmd_arg &arg) {
    call_.all.at(call_.count++) = {
        .kind = HET_ARG_BUFFER,
        .use = use_of(arg.access),
        .value = matrix->id,
        .view = {arg.view.row, arg.view.col, arg.view.rows, arg.view.cols}};
    matrices_.try_emplace(matrix->id, matrix);
    uses_.push_back({matrix.get(), arg.access != HET_ACCESS_READ});
}

void Launcher::add(const het_cmd_arg &arg) {
    const Bytes bytes = job_.bytes();
    if (arg.kind == HET_CMD_ARG_MEMORY) {
        add_matrix(client_.memory(arg.value), arg);
    } else if (arg.kind == HET_CMD_ARG_POINTER && (arg.view.row | arg.view.col) == 0) {
        const auto matrix =
            client_.make_matrix(arg.type, arg.element_size, arg.view.rows, arg.view.cols);
        pointers_.push_back({call_.count, arg, matrix.get()});
        add_matrix(matrix, arg);
    } else if (arg.kind == HET_CMD_ARG_SCALAR && arg.type != HET_OPAQUE &&
               arg.type < core::types.size()) {
        add_scalar(static_cast<core::Type>(arg.type),
                   bytes_of(arg.value).first(core::types.at(arg.type).size));
    } else if (arg.kind == HET_CMD_ARG_DATA && arg.element_size != 0 && arg.value <= bytes.size() &&
               arg.element_size <= bytes.size() - arg.value) {
        add_scalar(HET_OPAQUE, bytes.subspan(arg.value, arg.element_size));
    } else if (arg.kind == HET_CMD_ARG_LOCAL && arg.value != 0 && arg.value <= UINT32_MAX) {
        call_.all.at(call_.count++) = {.kind = HET_ARG_LOCAL,
                                       .size = static_cast<std::uint32_t>(arg.value)};
    } else {
        throw Error(EINVAL, "argument {} is malformed, or of an unknown kind", call_.count + 1);
    }
}

void Launcher::copy_pointers(std::uint32_t access) {
    for (const auto &[index, arg, matrix] : pointers_) {
        if ((arg.access & access) != 0 && !matrix->shape.whole().empty()) {
            client_.copy(job_, *matrix, matrix->shape.whole(),
                         {.window = index, .access = access, .pitch = arg.pitch});
        }
    }
}

core::Seconds Launcher::slice_time() {
    const het_command head = job_.head();
    return processor_.slice_time(head.context, head.queue);
}

core::Seconds Launcher::run_slice(bool last) {
    job_.await_release();
    const WaitContext &wait_context = job_.wait_context();
    std::optional<FifoLock::Guard> run_lock;
    const Store::RunnerPtr runner = client_.runner_for(program_.get(), run_lock, wait_context);
    const FifoLock::Guard guard(processor_.device_lock(), wait_context);
    const Store::Pin pin = processor_.store().pin(uses_, runner, wait_context);
    const core::Seconds time = runner->run(call_, wait_context);
    job_.account(time, !last);
    return time;
}

void Launcher::run_sliced(const Slicing &slicing, RateEstimator &estimator) {
    const std::uint64_t steps = slicing.slice.groups(slicing.dim);
    const double step_work = slicing.work / static_cast<double>(steps);
    for (std::uint64_t done = 0; done < steps;) {
        const std::uint64_t left = steps - done;
        const std::uint64_t count = estimator.steps(left, step_work * static_cast<double>(left),
                                                    slice_time(), slicing.unit);
        const core::Slice part = slicing.slice.cut(slicing.dim, done, done + count);
        call_.range.part_begin = part.begin;
        call_.range.part_end = part.end;
        done += count;
        try {
            estimator.learn(step_work * static_cast<double>(count), run_slice(done == steps));
        } catch (const Error &error) {
            throw done == count ? error : as_partial_failure(error);
        }
    }
}

void Launcher::run_builtin() {
    const BoundCall bound(call_, builtin_of(call_), [&](Id id) { return matrices_.at(id)->shape; });
    const core::JobDesc &desc = bound.desc();
    auto use = uses_.begin();
    for (const core::Arg &arg : desc.args) {
        if (arg.buffer) {
            use++->writes = core::writes(arg.use);
        }
    }
    copy_pointers(HET_ACCESS_READ);
    if (desc.slice.items() != 0) {
        const unsigned dim = desc.split_dim.value_or(0);
        const std::uint64_t unit =
            desc.kernel->builtin == core::Builtin::gemm_batched ? 1 : builtin_unit;
        run_sliced(
            {desc.slice, dim, desc.work.flops, desc.split_dim ? unit : desc.slice.groups(dim)},
            processor_.estimator_of(*desc.kernel));
    }
}

void Launcher::run_program() {
    copy_pointers(HET_ACCESS_READ);
    double most_items = 1;
    for (const std::uint64_t size : call_.range.range) {
        most_items *= static_cast<double>(std::max<std::uint64_t>(size, 1));
    }
    RateEstimator &estimator = program_->estimator;
    // Resolving the range costs a round trip to the worker, so skip it if there is surely one
    // slice.
    if (call_.range.part_end == core::Extent{} && most_items <= estimator.work_in(slice_time())) {
        estimator.learn(most_items, run_slice(true));
        return;
    }
    const core::Slice slice = [&] {
        std::optional<FifoLock::Guard> run_lock;
        const Store::RunnerPtr runner =
            client_.runner_for(program_.get(), run_lock, job_.wait_context());
        const Store::Pin pin = processor_.store().pin(uses_, runner, job_.wait_context());
        return runner->resolve_range(call_, job_.wait_context());
    }();
    if (slice.items() != 0) {
        // A slice with fewer work-groups than the device has units would leave some idle.
        const unsigned dim = longest_dim(slice);
        const auto across = slice.cut(dim, 0, 1);
        const std::uint64_t groups = across.groups(0) * across.groups(1) * across.groups(2);
        run_sliced({slice, dim, static_cast<double>(slice.items()),
                    core::ceil_div(processor_.hello().units, std::max<std::uint64_t>(groups, 1))},
                   estimator);
    }
}

void Launcher::run() {
    program_ ? run_program() : run_builtin();
    try {
        copy_pointers(HET_ACCESS_WRITE);
    } catch (const Error &error) {
        throw as_partial_failure(error);
    }
}

} // namespace

void launch(Client &client, Job &job) { Launcher(client, job).run(); }

} // namespace het::devd
