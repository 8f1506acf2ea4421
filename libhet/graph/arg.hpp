// SPDX-License-Identifier: MIT
#pragma once

#include "base/footprint.hpp"
#include "graph/buffer.hpp"
#include "hal/engine.hpp"

#include <string>

namespace het::core {

/// What the analysis of a kernel's OpenCL C has found of a buffer argument.
struct Inferred {
    /// It takes the place of the declared one.
    Footprint footprint;
    std::uint64_t pitch = 0;
    std::size_t element_size = 1;
    bool bounded = true; ///< if not, checks keep the kernel in the footprint
    bool can_be_repitched = true;
};

/// One argument of a job.
struct Arg {
    het_arg_kind kind = HET_ARG_SCALAR;
    Type type = HET_OPAQUE; ///< of the scalar or the elements
    Use use = HET_USE_DEFAULT;
    bool flat = false;
    bool may_be_repitched = false; ///< a device may hold only the columns that a slice touches
    std::uint32_t local_bytes = 0;
    std::shared_ptr<Buffer> buffer;
    Rect view;
    het_footprint footprint{};
    std::string value; ///< a scalar's bytes; short ones need no allocation
    std::shared_ptr<const Inferred> inferred;

    /// All but its memory.
    [[nodiscard]] Binding binding() const {
        if (kind == HET_ARG_SCALAR) {
            return {.value = reinterpret_cast<const std::byte *>(value.data()),
                    .size = value.size()};
        }
        return {.view = view,
                .use = use,
                .size = local_bytes,
                .footprint = {footprint, flat ? HET_ARG_FLAT : 0}};
    }
    /// The same with its window, for a launch of `slice`.
    [[nodiscard]] Binding binding(const Slice &slice) const;

    template <class T> [[nodiscard]] T scalar() const {
        T result;
        std::memcpy(&result, value.data(), sizeof result);
        return result;
    }
    template <class T> void set(Type scalar_type, T scalar_value) {
        type = scalar_type;
        value.assign(reinterpret_cast<const char *>(&scalar_value), sizeof scalar_value);
    }
};

/// Up to three disjoint rectangles, none empty: a flat run is a row's end, whole rows and a start.
class Rects {
public:
    void add(const Rect &rect) {
        if (!rect.empty()) {
            rects_.at(count_++) = rect;
        }
    }
    [[nodiscard]] const Rect *begin() const { return rects_.data(); }
    [[nodiscard]] const Rect *end() const { return rects_.data() + count_; }

private:
    std::array<Rect, 3> rects_;
    std::size_t count_ = 0;
};

/// The elements of its buffer that `slice` touches through `arg`. None if it isn't a buffer.
Rects touched(const Arg &arg, const Slice &slice);

/// Calls `see(arg, rect)` for all that `slice` touches. What it only writes comes last, so that
/// this hides no earlier writer from an argument that reads.
template <class See>
void each_touch(std::span<const Arg> args, const Slice &slice, const See &see) {
    for (const bool reading : {true, false}) {
        for (const Arg &arg : args) {
            for (const Rect &rect : reads(arg.use) == reading ? touched(arg, slice) : Rects()) {
                see(arg, rect);
            }
        }
    }
}

std::uint64_t touched_bytes(const Arg &arg, const Slice &slice);

/// Whether what `arg` touches depends on the place along dimension `dim`.
inline bool follows(const Arg &arg, unsigned dim) {
    if (arg.inferred) {
        const Footprint &footprint = arg.inferred->footprint;
        return footprint.rows.lines[dim].step != 0 || footprint.cols.lines[dim].step != 0;
    }
    return arg.footprint.rows.dim == HET_X + dim || arg.footprint.cols.dim == HET_X + dim;
}

/// Each device gets a copy of a reduced buffer, and they are folded under the context's lock.
inline constexpr std::size_t max_reduced_bytes = 256U << 10U;

/// An argument that keeps parts of `slice` along `dim` from running in different memories, or null.
const Arg *obstacle_to_splitting(std::span<const Arg> args, const Slice &slice, unsigned dim);
/// Whether slices along `dim` write different elements through `arg`, or each their own copy.
bool writes_apart(const Arg &arg, unsigned dim);

/// The outermost dimension along which parts of `slice` can run in different memories. One with
/// fewer than `plenty` work-groups gives way to one with more.
std::optional<unsigned> split_dimension(std::span<const Arg> args, const Slice &slice,
                                        std::uint64_t plenty = 64);

} // namespace het::core
