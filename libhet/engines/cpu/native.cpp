// SPDX-License-Identifier: MIT
#include "engines/cpu/native.hpp"

#include "base/reduction.hpp"
#include "engines/access_check.hpp"

namespace het::core::cpu {
namespace {

/// Enough to even out work-items of unlike cost.
constexpr std::uint64_t pieces_per_core = 8;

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

    void run(const Launch &launch, const Slice &piece, bool sampled) {
        const auto start = Clock::now();
        call_variant(launch, args_, piece, sampled);
        busy_ += Clock::now() - start;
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

    [[nodiscard]] Seconds busy() const { return busy_; }

private:
    NativeArgs args_;
    std::vector<std::pair<const Binding *, std::vector<std::byte>>> partials_;
    Seconds busy_{};
};

/// The outermost dimension with `wanted` work-groups, or else the one with the most.
unsigned dimension_to_cut(const Slice &slice, std::uint64_t wanted) {
    unsigned best = 2;
    for (unsigned dim = 2; dim-- > 0 && slice.groups(best) < wanted;) {
        best = slice.groups(dim) > slice.groups(best) ? dim : best;
    }
    return best;
}

Seconds run_wide(const Launch &launch, Team &team, unsigned width) {
    const Slice &slice = launch.slice;
    const unsigned dim = dimension_to_cut(slice, width * pieces_per_core);
    const auto step = ceil_div(slice.groups(dim), width * pieces_per_core);
    std::vector<std::unique_ptr<Member>> members(width);
    const std::size_t pieces = ceil_div(slice.groups(dim), step);
    team.for_each(pieces, [&](std::size_t index, unsigned member) {
        if (!members[member]) {
            members[member] = std::make_unique<Member>(launch, member == 0);
        }
        members[member]->run(launch, slice.cut(dim, index * step, (index + 1) * step),
                             index == 0 || index == pieces / 2 || index == pieces - 1);
    });
    Seconds busy{};
    for (const auto &member : members) {
        if (member) {
            member->fold_partials();
            busy += member->busy();
        }
    }
    return busy;
}

} // namespace

void NativeProgram::run(const Launch &launch, Team &team) {
    const Slice &slice = launch.slice;
    if (slice.items() <= volume(slice.group) && slice.groups(dimension_to_cut(slice, 2)) == 1) {
        call_variant(launch, NativeArgs(launch), slice, true);
        return;
    }
    const auto items = static_cast<double>(slice.items());
    const unsigned width =
        team.claim(Seconds(items * seconds_per_item_.load(std::memory_order_relaxed)));
    Seconds busy;
    if (width > 1) {
        busy = run_wide(launch, team, width);
    } else {
        Member member(launch, true);
        member.run(launch, slice, true);
        busy = member.busy();
    }
    seconds_per_item_.store(busy.count() / items, std::memory_order_relaxed);
}

} // namespace het::core::cpu
