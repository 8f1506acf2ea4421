// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/analysis.hpp"

#include "engines/cuda/ptx/flow.hpp"
#include "engines/cuda/ptx/parse.hpp"
#include "engines/cuda/ptx/walk.hpp"

namespace het::core::cuda::ptx {
namespace {

/// Instructions to follow for all samples together.
constexpr std::int64_t max_steps = 25'000;

/// For each sample, its quarter of the slice along x, y and z. The first lie near the middle, in
/// case there is no time for the rest, and they keep off the diagonals.
constexpr std::array<Extent, 4> samples{{{1, 2, 2}, {2, 0, 1}, {0, 1, 3}, {3, 3, 0}}};

/// A work-item in that quarter of the slice and, if there are enough groups, of its group too. Odd
/// quarters give odd items.
std::uint64_t item_in(const Slice &slice, unsigned dim, std::uint64_t quarter) {
    const auto within = [&](std::uint64_t size) {
        const auto middle = (size / 8 * ((2 * quarter) + 1)) + (size % 8 * ((2 * quarter) + 1) / 8);
        return std::min((middle & ~std::uint64_t{1}) | (quarter & 1U), size - 1);
    };
    const std::uint64_t group = slice.group[dim];
    const std::uint64_t groups = slice.size(dim) / group;
    return slice.begin[dim] +
           (groups >= 8 ? (within(groups) * group) + within(group) : within(slice.size(dim)));
}

Value parameter(const Input &input, const Launch &job, std::span<const std::uint64_t> hidden) {
    if (input.index < hidden.size()) {
        return {.bits = hidden[input.index], .known = true};
    }
    if (input.index - hidden.size() >= job.args.size()) {
        return {};
    }
    const Binding &arg = job.args[input.index - hidden.size()];
    if (arg.value == nullptr || input.offset >= arg.size) {
        // Any address will do for a buffer, so long as it is aligned and not another's.
        return {.bits = std::uint64_t{input.index + 1} << 40U, .known = true};
    }
    Value value{.known = true};
    std::memcpy(&value.bits, arg.value + input.offset,
                std::min(sizeof value.bits, arg.size - input.offset));
    return value;
}

Value geometry(const Input &input, const Slice &slice, const Extent &quarters) {
    const auto dim = static_cast<unsigned>(input.index);
    const std::uint64_t item = item_in(slice, dim, quarters.at(dim));
    const std::uint64_t group = slice.group[dim];
    switch (input.kind) {
    case Input::Kind::thread:
        return {.bits = item % group, .known = true, .varying = group > 1};
    case Input::Kind::block:
        // Neighbours are in one group, unless each has its own.
        return {.bits = item / group,
                .known = true,
                .varying = volume(slice.group) == 1 && slice.range[dim] > 1};
    case Input::Kind::threads:
        return {.bits = group, .known = true};
    default:
        return {.bits = ceil_div(slice.range[dim], group), .known = true};
    }
}

void add_to_mean(Traits &mean, const Traits &sample, int count) {
    for (const auto field :
         {&Traits::flops, &Traits::bytes, &Traits::branches, &Traits::barriers, &Traits::atomics}) {
        mean.*field += (sample.*field - mean.*field) / count;
    }
    mean.nesting = std::max(mean.nesting, sample.nesting);
    mean.float64 |= sample.float64;
    mean.exact &= sample.exact;
}

std::optional<Function> read(std::string_view module, std::string_view entry,
                             std::string_view zeroed) {
    try {
        Function function = parse(module, entry, zeroed);
        structure(function);
        return function;
    } catch (const Unreadable &) {
        return std::nullopt;
    } catch (const std::out_of_range &) {
        return std::nullopt;
    }
}

} // namespace

Analysis::Analysis(std::string_view module, std::string_view entry, std::string_view zeroed)
    : function_(read(module, entry, zeroed)) {}

std::optional<Traits> Analysis::traits(const Launch &job,
                                       std::span<const std::uint64_t> hidden) const {
    if (!function_ || job.slice.items() == 0) {
        return std::nullopt;
    }
    Traits mean;
    int count = 0;
    std::int64_t budget = max_steps;
    for (const Extent &quarters : samples) {
        std::vector<Value> slots = function_->slots;
        for (const Input &input : function_->inputs) {
            slots[input.slot] = input.kind == Input::Kind::parameter
                                    ? parameter(input, job, hidden)
                                    : geometry(input, job.slice, quarters);
        }
        const auto sample = walk(*function_, std::move(slots), budget);
        if (!sample) {
            break;
        }
        add_to_mean(mean, *sample, ++count);
    }
    return count != 0 ? std::optional(mean) : std::nullopt;
}

} // namespace het::core::cuda::ptx
