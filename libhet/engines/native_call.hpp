// SPDX-License-Identifier: MIT
#pragma once

#include "hal/engine.hpp"

namespace het::core {

inline void set_items(het_call &call, const Slice &slice) {
    std::memcpy(call.begin, slice.begin.data(), sizeof call.begin);
    std::memcpy(call.end, slice.end.data(), sizeof call.end);
}

inline het_call native_call(std::span<const het_value> args, const Slice &slice) {
    het_call result{.struct_size = sizeof(het_call),
                    .arg_count = static_cast<std::uint32_t>(args.size()),
                    .args = args.data()};
    std::memcpy(result.range, slice.range.data(), sizeof result.range);
    std::memcpy(result.group, slice.group.data(), sizeof result.group);
    set_items(result, slice);
    return result;
}

/// A launch's arguments as a native variant sees them.
class NativeArgs {
public:
    explicit NativeArgs(const Launch &launch) : count_(launch.args.size()) {
        for (std::size_t index = 0; index < count_; ++index) {
            const Binding &arg = launch.args[index];
            values_.at(index) =
                arg.memory != nullptr
                    ? het_value{arg.data<void>(), arg.view.rows, arg.view.cols, arg.pitch()}
                    : het_value{const_cast<std::byte *>(arg.value), 0, 0, 0};
        }
    }

    het_value &operator[](std::size_t index) { return values_.at(index); }

    /// Valid as long as this object.
    [[nodiscard]] het_call call(const Slice &slice) const {
        return native_call(std::span(values_).first(count_), slice);
    }

private:
    std::size_t count_;
    std::array<het_value, HET_MAX_ARGS> values_;
};

} // namespace het::core
