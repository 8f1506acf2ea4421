// SPDX-License-Identifier: MIT
#include "engines/cpu/native.hpp"

#include "base/reduction.hpp"
#include "engines/access_check.hpp"

namespace het::core::cpu {
namespace {

/// `sampled`: whether `piece` is one of those that a sample of checks is taken from.
void call_variant(const Launch &launch, const NativeArgs &args, const Slice &piece, bool sampled) {
    const Kernel &kernel = *launch.kernel;
    het_call call = args.call(piece);
    if (kernel.checks_accesses &&
        (launch.checks == Checks::all || (launch.checks == Checks::sample && sampled))) {
        call_with_checks(kernel, call, piece, footprints_of(launch), launch.checks);
    } else {
        kernel.cpu(call);
    }
}

/// What one member of the team works on: the job's arguments, but with private reduced ones.
class Member {
public:
    Member(const Launch &launch, bool shares_reductions) : args_(launch) {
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

    [[nodiscard]] const NativeArgs &args() const { return args_; }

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
    NativeArgs args_;
    std::vector<std::pair<const Binding *, std::vector<std::byte>>> partials_;
};

} // namespace

void NativeProgram::run(const Launch &launch, Team &team) {
    if (Pieces::is_one_group(launch.slice)) {
        call_variant(launch, NativeArgs(launch), launch.slice, true);
        return;
    }
    std::vector<std::unique_ptr<Member>> members(pieces_.claim(launch.slice, team));
    pieces_.run(launch.slice, team, members.size(),
                [&](const Slice &piece, unsigned member, bool sampled) {
                    if (!members[member]) {
                        members[member] = std::make_unique<Member>(launch, member == 0);
                    }
                    call_variant(launch, members[member]->args(), piece, sampled);
                });
    for (const auto &member : members) {
        if (member) {
            member->fold_partials();
        }
    }
}

} // namespace het::core::cpu
