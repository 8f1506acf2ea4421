// SPDX-License-Identifier: MIT
#include "graph/stages.hpp"

#include "graph/builtins.hpp"

namespace het::core {
namespace {

/// Cuts at its multiples keep the libraries' tiles whole.
constexpr std::uint64_t grain = 128;

struct Span {
    std::uint64_t begin, end;
};

/// Pieces of `length` that end at so many 32nds of it.
std::vector<Span> cut(std::uint64_t length, std::initializer_list<std::uint64_t> ends) {
    std::vector<Span> pieces;
    for (std::uint64_t begin = 0; const std::uint64_t each : ends) {
        if (const auto end = std::min(ceil_div(length * each / 32, grain) * grain, length);
            end > begin) {
            pieces.push_back({std::exchange(begin, end), end});
        }
    }
    return pieces;
}

/// Part of an argument, or of its transpose.
Arg tile(Arg whole, Span rows, Span cols, bool transposed = false) {
    if (transposed) {
        std::swap(rows, cols);
    }
    whole.view = {whole.view.row + rows.begin, whole.view.col + cols.begin, rows.end - rows.begin,
                  cols.end - cols.begin};
    whole.use = HET_USE_DEFAULT;
    whole.footprint = {};
    return whole;
}

Arg number(double value) {
    Arg arg;
    arg.set(HET_F64, value);
    return arg;
}

JobDesc stage(std::string_view builtin, ShortList<Arg> args, const Rect &final_results = {}) {
    JobDesc desc = make_desc(find_builtin(builtin), std::move(args), {});
    desc.final_results = final_results;
    return desc;
}

/// Most of k is added to all of c in slabs that grow, so the first needs few inputs. The
/// rest is added to bands of rows that shrink, so the last leaves few results to bring back.
std::vector<JobDesc> gemm_stages(const ShortList<Arg> &args) {
    const bool trans_a = args[5].scalar<int>() != 0;
    const bool trans_b = args[6].scalar<int>() != 0;
    const Span cols{0, args[2].view.cols};
    const std::uint64_t depth = trans_a ? args[0].view.rows : args[0].view.cols;
    std::vector<JobDesc> stages;
    const auto add = [&](Span rows, Span slab) {
        const Arg c = tile(args[2], rows, cols);
        stages.push_back(
            stage("gemm",
                  {tile(args[0], rows, slab, trans_a), tile(args[1], slab, cols, trans_b), c,
                   args[3], number(slab.begin == 0 ? 0 : 1), args[5], args[6]},
                  slab.end == depth ? c.view : Rect{}));
    };
    const std::vector<Span> slabs = cut(depth, {1, 3, 6, 10, 15, 20});
    for (const Span slab : slabs) {
        add({0, args[2].view.rows}, slab);
    }
    for (const Span rows : cut(args[2].view.rows, {8, 16, 22, 27, 30, 32})) {
        add(rows, {slabs.back().end, depth});
    }
    return stages;
}

/// The left-looking blocked algorithm, which needs one panel of columns at a time, from the
/// diagonal down. The first panels are narrow, since they bring little work to hide the next one's
/// copy behind.
std::vector<JobDesc> potrf_stages(const Arg &a) {
    const std::uint64_t order = a.view.rows;
    std::vector<JobDesc> stages;
    for (const Span panel : cut(order, {1, 3, 5, 8, 12, 17, 22, 27, 32})) {
        const Span done{0, panel.begin};
        const Span rest{panel.end, order};
        const Arg corner = tile(a, panel, panel);
        const Arg below = tile(a, rest, panel);
        if (done.end != 0) {
            stages.push_back(stage("syrk", {tile(a, panel, done), corner}));
        }
        stages.push_back(stage("potrf", {corner}, corner.view));
        if (below.view.empty()) {
            break;
        }
        if (done.end != 0) {
            stages.push_back(stage("gemm", {tile(a, rest, done), tile(a, panel, done), below,
                                            number(-1), number(1), number(0), number(1)}));
        }
        stages.push_back(stage("trsm", {corner, below}, below.view));
    }
    return stages;
}

} // namespace

bool has_stages(const JobDesc &desc) {
    constexpr std::uint64_t least_side = 16 * grain;
    const Kernel &kernel = *desc.kernel;
    if ((kernel.builtin != Builtin::gemm && kernel.builtin != Builtin::potrf) || desc.is_stage()) {
        return false;
    }
    // A narrower c would be rounded after each slab, and one that is read would be needed at once.
    if (kernel.builtin == Builtin::gemm &&
        (accumulator_of(kernel.type) != kernel.type || reads(desc.args[2].use))) {
        return false;
    }
    return desc.slice.items() == volume(desc.slice.range) &&
           std::ranges::all_of(desc.args, [](const Arg &arg) {
               return !arg.buffer || std::min(arg.view.rows, arg.view.cols) >= least_side;
           });
}

std::vector<JobDesc> stages_of(const JobDesc &desc) {
    return desc.kernel->builtin == Builtin::gemm ? gemm_stages(desc.args)
                                                 : potrf_stages(desc.args[0]);
}

std::size_t output_of(const JobDesc &desc) {
    return std::ranges::find_if(desc.args,
                                [](const Arg &arg) { return arg.buffer && writes(arg.use); }) -
           desc.args.begin();
}

} // namespace het::core
