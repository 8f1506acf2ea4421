// SPDX-License-Identifier: MIT
#include "engines/source/words.hpp"

#include "source/compiler.hpp"

namespace het::core::source {
namespace {

bool is_repitched(const Binding &arg) {
    return arg.memory != nullptr && arg.may_be_repitched &&
           arg.memory->shape().pitch_bytes() != arg.window.pitch;
}

} // namespace

HiddenArgs::HiddenArgs(const Variant &variant, std::span<const Binding> args, Report *report) {
    words_[report_word] = reinterpret_cast<std::uintptr_t>(report);
    for (std::uint64_t left = variant.windowed; left != 0; left &= left - 1) {
        const Binding &arg = args[std::countr_zero(left)];
        Window window = arg.memory != nullptr ? arg.window : Window{0, arg.size, arg.size};
        window.stored_pitch = is_repitched(arg) ? arg.memory->shape().pitch_bytes() : window.pitch;
        std::memcpy(&words_[count_], &window, sizeof window);
        count_ += window_words;
    }
}

std::optional<Variant> repitched_variant(const Launch &launch) {
    if (std::ranges::none_of(launch.args, is_repitched)) {
        return std::nullopt;
    }
    Variant variant = launch.kernel->variant;
    variant.repitched = true;
    const auto &accesses = launch.kernel->opencl->summary().accesses;
    for (std::size_t index = 0; index < accesses.size(); ++index) {
        const auto &objects = accesses[index].objects;
        if (objects.size() == 1 && objects[0] < launch.args.size() &&
            launch.args[objects[0]].memory != nullptr) {
            // A row that has lost columns is aligned only for its elements.
            const std::size_t element =
                launch.args[objects[0]].memory->shape().element_size | widest_alignment;
            const auto most = static_cast<std::uint8_t>(element & -element);
            std::uint8_t &alignment = variant.accesses[index].alignment;
            alignment = alignment != 0 ? std::min(alignment, most) : most;
            variant.windowed |= std::uint64_t{1} << objects[0];
        }
    }
    return variant;
}

} // namespace het::core::source
