// SPDX-License-Identifier: MIT
#include "run/halves.hpp"

namespace het::devd {
namespace {

constexpr std::uint64_t smallest_to_halve = 256;
/// The first half is a multiple of this, which keeps the second aligned.
constexpr std::uint64_t unit = 64;

class CallBuilder {
public:
    explicit CallBuilder(std::string_view kernel) {
        kernel.copy(call_.builtin.data(), call_.builtin.size());
    }

    /// `part` is counted from the start of `whole`'s view.
    CallBuilder &matrix(Operand whole, const Rect &part) {
        whole.view = {whole.view.row + part.row, whole.view.col + part.col, part.rows, part.cols};
        whole.use = HET_USE_DEFAULT;
        call_.all.at(call_.count++) = whole;
        return *this;
    }
    CallBuilder &number(double value) {
        const std::size_t at = call_.count * sizeof value;
        std::memcpy(&call_.data.at(at), &value, sizeof value);
        call_.all.at(call_.count++) = {.type = HET_F64, .size = sizeof value, .value = at};
        return *this;
    }
    [[nodiscard]] Step step(std::size_t rows_above = 0) const { return {call_, rows_above}; }

private:
    Call call_;
};

double real_of(const core::Arg &arg) {
    return arg.type == HET_F32 ? arg.scalar<float>() : arg.scalar<double>();
}

/// Halves of the inner dimension share no input, whereas each band of rows packs all of b anew.
std::vector<Step> gemm_halves(const Call &call, const core::JobDesc &desc) {
    constexpr std::uint64_t least_depth = 1024; ///< thinner halves spend their time on c
    const bool trans_a = desc.args[5].scalar<int>() != 0;
    const bool trans_b = desc.args[6].scalar<int>() != 0;
    const Operand &a = call.all[0];
    const Operand &c = call.all[2];
    const std::uint64_t depth = trans_a ? a.view.rows : a.view.cols;
    // A narrower c would be rounded after each half.
    if ((desc.kernel->type != HET_F32 && desc.kernel->type != HET_F64) || depth < least_depth ||
        desc.slice.items() != core::volume(desc.slice.range)) {
        return {};
    }
    const auto half = [&](std::uint64_t first, std::uint64_t count, double beta) {
        const auto slab = [&](std::uint64_t length, bool is_rows) {
            return is_rows ? Rect{first, 0, count, length} : Rect{0, first, length, count};
        };
        return CallBuilder("gemm")
            .matrix(a, slab(c.view.rows, trans_a))
            .matrix(call.all[1], slab(c.view.cols, !trans_b))
            .matrix(c, {0, 0, c.view.rows, c.view.cols})
            .number(real_of(desc.args[3]))
            .number(beta)
            .number(trans_a ? 1 : 0)
            .number(trans_b ? 1 : 0)
            .step();
    };
    const std::uint64_t middle = depth / 2 / unit * unit;
    return {half(0, middle, real_of(desc.args[4])), half(middle, depth - middle, 1)};
}

} // namespace

std::vector<Step> halves_of(const Call &call, const core::JobDesc &desc) {
    if (desc.kernel->builtin == core::Builtin::gemm) {
        return gemm_halves(call, desc);
    }
    const Operand &a = call.all[0];
    const std::uint64_t top = a.view.rows / 2 / unit * unit;
    const std::uint64_t rest = a.view.rows - top;
    const Rect first{0, 0, top, top};
    const Rect below{top, 0, rest, top};
    const Rect second{top, top, rest, rest};
    if (a.view.rows < smallest_to_halve) {
        return {};
    }
    if (desc.kernel->builtin == core::Builtin::potrf) {
        return {CallBuilder("potrf").matrix(a, first).step(),
                CallBuilder("trsm").matrix(a, first).matrix(a, below).number(0).number(1).step(),
                CallBuilder("syrk").matrix(a, below).matrix(a, second).number(-1).number(1).step(),
                CallBuilder("potrf").matrix(a, second).step(top)};
    }
    if (desc.kernel->builtin != core::Builtin::syrk) {
        return {};
    }
    const Operand &c = call.all[1];
    const Rect upper{0, 0, top, a.view.cols};
    const Rect lower{top, 0, rest, a.view.cols};
    const double alpha = real_of(desc.args[2]);
    const double beta = real_of(desc.args[3]);
    return {
        CallBuilder("syrk").matrix(a, upper).matrix(c, first).number(alpha).number(beta).step(),
        CallBuilder("gemm")
            .matrix(a, lower)
            .matrix(a, upper)
            .matrix(c, below)
            .number(alpha)
            .number(beta)
            .number(0)
            .number(1)
            .step(),
        CallBuilder("syrk").matrix(a, lower).matrix(c, second).number(alpha).number(beta).step()};
}

} // namespace het::devd
