// SPDX-License-Identifier: MIT
#include "base/reduction.hpp"
#include "engines/access_check.hpp"
#include "engines/cpu/partitioner.hpp"
#include "engines/cpu/programs.hpp"

namespace het::core::cpu {
namespace {

/// `sampled`: whether `chunk` is one of those that a sample of checks is taken from.
void call_variant(const Launch &launch, const NativeArgs &args, const Slice &chunk, bool sampled) {
    const Kernel &kernel = *launch.kernel;
    het_call call = args.call(chunk);
    if (kernel.checks_accesses &&
        (launch.checks == Checks::all || (launch.checks == Checks::sample && sampled))) {
        call_with_checks(kernel, call, chunk, footprints_of(launch), launch.checks);
    } else {
        kernel.cpu(call);
    }
}

/// One thread's arguments. They are the job's, except that each reduction has a private copy.
class ThreadArgs {
public:
    ThreadArgs(const Launch &launch, bool shares_reductions) : launch_(launch), args_(launch) {
        for (std::size_t index = 0; index < launch.args.size() && !shares_reductions; ++index) {
            const Binding &arg = launch.args[index];
            if (arg.memory != nullptr && reduces(arg.use)) {
                const Shape &shape = arg.memory->shape();
                auto &data =
                    partials_.emplace_back(&arg, arg.view.area() * shape.element_size).second;
                fill_identity(shape.type, arg.use, data.data(), arg.view.area());
                args_[index] = {data.data(), arg.view.rows, arg.view.cols, arg.view.cols};
            }
        }
    }

    void run(const Slice &chunk, bool sampled) const {
        call_variant(launch_, args_, chunk, sampled);
    }

    void fold_partials() const {
        for (const auto &[arg, data] : partials_) {
            const Shape &shape = arg->memory->shape();
            const Rect &view = arg->view;
            for (std::uint64_t row = 0; row < view.rows; ++row) {
                fold(shape.type, arg->use, arg->memory->address({view.row + row, view.col}),
                     data.data() + (row * view.cols * shape.element_size), view.cols);
            }
        }
    }

private:
    const Launch &launch_;
    NativeArgs args_;
    std::vector<std::pair<const Binding *, std::vector<std::byte>>> partials_;
};

class NativeProgram final : public HostProgram {
public:
    void run(const Launch &launch, Team &team) override {
        if (Partitioner::is_one_group(launch.slice)) {
            call_variant(launch, NativeArgs(launch), launch.slice, true);
            return;
        }
        const auto states = partitioner_.run(launch.slice, team, [&](unsigned thread) {
            return std::make_unique<ThreadArgs>(launch, thread == 0);
        });
        for (const auto &state : states) {
            if (state) {
                state->fold_partials();
            }
        }
    }

private:
    Partitioner partitioner_;
};

} // namespace

std::unique_ptr<HostProgram> make_native_program() { return std::make_unique<NativeProgram>(); }

} // namespace het::core::cpu
