// SPDX-License-Identifier: MIT
#include "niceness.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <thread>

namespace het::cli {
namespace {

using namespace std::chrono_literals;

/// The kernel's weight falls by a factor of 1.25 with each step. A batch program of any weight
/// leaves an ordinary one at least 88% of a core, and 95% with the default weight.
int niceness_of(const core::policy::Terms &terms) {
    struct Range {
        int least, usual, most;
    };
    constexpr std::array<Range, 3> by_class{{{-20, -13, -9}, {-8, 0, 8}, {9, 13, 19}}};
    const auto [least, usual, most] = by_class.at(rank_of(terms.priority));
    const double ratio = static_cast<double>(terms.weight) / core::policy::Terms{}.weight;
    const auto steps = static_cast<int>(std::lround(std::log(ratio) / std::log(1.25)));
    return std::clamp(usual - steps, least, most);
}

/// With autogroups, the kernel first divides a core between sessions. The kernel lets only one
/// unprivileged process change any of them in each 100 ms.
void set_session_niceness(int niceness) {
    constexpr int most_tries = 50;
    for (int tries = 0; tries < most_tries; ++tries) {
        if (std::ofstream("/proc/self/autogroup") << niceness << std::flush || errno != EAGAIN) {
            return;
        }
        std::this_thread::sleep_for(20ms);
    }
}

} // namespace

void set_niceness(const core::policy::Terms &terms) {
    const int wanted = niceness_of(terms);
    const int current = getpriority(PRIO_PROCESS, 0);
    if (wanted == 0 || (current > 0 && wanted < current)) {
        return;
    }
    // A session that it doesn't lead has other programs too, such as the user's shell.
    if (setpriority(PRIO_PROCESS, 0, wanted) == 0 && getsid(0) == getpid()) {
        set_session_niceness(wanted);
    }
}

} // namespace het::cli
