// SPDX-License-Identifier: MIT
#pragma once

#include "policy/profile.hpp"

#include <map>

namespace het::core::policy {

struct Prediction {
    Seconds time{};
    Seconds least{}; ///< the best that may be hoped for
    Origin origin = HET_MODELLED;
};

/// Measured time as a function of size, for one kernel on one device or for one link.
class History {
public:
    static constexpr unsigned full_confidence = 4;

    /// Sizes within a quarter of an octave. Its time is the median of its latest samples, so two
    /// outliers change nothing and a lasting change is followed after three.
    struct SizeClass {
        static constexpr std::size_t kept = 5;

        double size = 1;
        std::array<double, kept> rates{}; ///< seconds for each unit of size, newest first
        std::size_t count = 0;
        std::size_t seen = 0; ///< samples in all
        double rate = 0;
        /// Rises by one with each sample that agrees with the median, and is halved by any other.
        unsigned confidence = 0;
        bool changed = false; ///< since it was loaded

        void add(double sample);
    };

    static int class_of(double size);

    void observe(double size, Seconds time);
    [[nodiscard]] Prediction predict(double size, const Prior &prior) const;

    /// Forgets the samples at this size, which a better kind is about to replace.
    void restart(double size) { classes_.erase(class_of(size)); }
    [[nodiscard]] unsigned confidence(double size) const;
    [[nodiscard]] std::size_t samples(double size) const;
    /// To the nearest size that has samples, in octaves.
    [[nodiscard]] double distance(double size) const;

    [[nodiscard]] bool empty() const { return classes_.empty(); }
    [[nodiscard]] const std::map<int, SizeClass> &classes() const { return classes_; }
    /// Takes the classes of `older` that have no samples here.
    void inherit(const History &older);
    /// Marks all as saved.
    void settle();

private:
    [[nodiscard]] Seconds beyond(double size, const Prior &prior) const;

    std::map<int, SizeClass> classes_;
};

} // namespace het::core::policy
