// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

namespace het::shim {

using core::Clock;
using core::Seconds;

/// What a launch's duration is learned by. Its arguments are opaque, and libraries launch one
/// kernel with one grid for problems of any size. The launch before it usually tells those apart.
struct LaunchKey {
    std::uint64_t own = 0;        ///< a hash of the kernel and its shape, or of the graph
    std::uint64_t in_context = 0; ///< of that and the thread's previous launch
};

/// Learns how long kernels and graphs take on one GPU, and decides which launches are timed.
class Durations {
public:
    struct Prediction {
        std::optional<Seconds> time;
        bool to_time = false;
        bool to_mark = false; ///< whether it needs an event behind it in any case
        /// It has been seen to wait for something that the program does after launching it.
        bool open_ended = false;
    };

    /// Call it once for each launch.
    Prediction predict(LaunchKey key, Clock::time_point now);
    void learn(LaunchKey key, Seconds time);
    /// It stays so until it is timed at `longest` or more, and so turns out to be merely long.
    void set_open_ended(LaunchKey key, Seconds longest);

private:
    struct Entry {
        void add(float seconds);

        /// A sample is too long if another program had the GPU meanwhile, so their median serves.
        std::array<float, 5> samples{};
        float median = 0;
        float untimed = 0;          ///< the predicted time of its launches since one was timed
        float open_ended_below = 0; ///< 0: it isn't open-ended
        std::uint32_t learned = 0;
        std::uint32_t timed = 0;
    };

    bool take_token(Clock::time_point now);

    std::unordered_map<std::uint64_t, Entry> entries_;
    Clock::time_point last_timed_;
    Clock::time_point tokens_spent_until_;
};

} // namespace het::shim
