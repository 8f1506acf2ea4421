// SPDX-License-Identifier: MIT
// The hidden arguments of compiled code.
#pragma once

#include "hal/engine.hpp"

namespace het::core::source {

inline constexpr std::size_t max_words = fixed_words + (window_words * HET_MAX_ARGS);

/// Writes the words that describe a slice, which every engine passes first.
inline void write_slice(const Slice &slice, std::span<std::uint64_t> words) {
    std::ranges::copy(slice.range, &words[range_word]);
    std::ranges::copy(slice.begin, &words[begin_word]);
    std::ranges::copy(slice.end, &words[end_word]);
}

class HiddenArgs {
public:
    HiddenArgs(const Variant &variant, std::span<const Binding> args, Report *report);

    void set_slice(const Slice &slice) { write_slice(slice, words_); }
    [[nodiscard]] std::span<std::uint64_t> all() { return {words_.data(), count_}; }

private:
    std::size_t count_ = fixed_words;
    std::array<std::uint64_t, max_words> words_;
};

/// The variant for a launch in which some buffer has fewer columns than its kernel assumes, or
/// nothing for any other launch.
std::optional<Variant> repitched_variant(const Launch &launch);

} // namespace het::core::source
