// SPDX-License-Identifier: MIT
#include "engines/cpu/team.hpp"

#include "base/spin.hpp"

namespace het::core::cpu {
namespace {

using namespace std::chrono_literals;

/// A parallel loop. Helper tasks share its ownership, since one may start after the loop is over.
struct Loop {
    Loop(std::size_t loop_count, const std::function<void(std::size_t, unsigned)> &loop_body)
        : count(loop_count), body(loop_body), left(static_cast<unsigned>(loop_count)) {}

    void join_in(unsigned member) {
        for (auto index = next++; index < count; index = next++) {
            try {
                if (!failed) {
                    body(index, member);
                }
            } catch (...) {
                if (!failed.exchange(true)) {
                    failure = std::current_exception();
                }
            }
            if (--left == 0) {
                left.notify_all();
            }
        }
    }

    std::size_t count;
    const std::function<void(std::size_t, unsigned)> &body;
    std::atomic<std::size_t> next{0};
    std::atomic<unsigned> left;
    std::atomic<unsigned> members{1};
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
};

} // namespace

unsigned useful_width(Seconds serial, unsigned cores) {
    constexpr Seconds least_for_a_core = 20us;
    return static_cast<unsigned>(std::clamp(serial / least_for_a_core, 1.0, 1.0 * cores));
}

unsigned PoolTeam::claim(Seconds serial) {
    wanted_ = useful_width(serial, pool_.size() - spared_);
    width_ = std::min({wanted_, most_, static_cast<unsigned>(ceil_div(pool_.size(), launches_))});
    return width_;
}

void PoolTeam::for_each(std::size_t count, const std::function<void(std::size_t, unsigned)> &body) {
    if (width_ == 1 || count <= 1) {
        for (std::size_t index = 0; index < count; ++index) {
            body(index, 0);
        }
        return;
    }
    const auto loop = std::make_shared<Loop>(count, body);
    pool_.push([loop] { loop->join_in(loop->members++); },
               static_cast<unsigned>(std::min<std::size_t>(width_, count)) - 1);
    loop->join_in(0);
    if (!spin_until(200us, [&] { return loop->left == 0; })) {
        for (unsigned left = loop->left; left != 0; left = loop->left) {
            loop->left.wait(left);
        }
    }
    if (loop->failure) {
        std::rethrow_exception(std::exchange(loop->failure, nullptr));
    }
}

void PoolTeam::alone(const std::function<void()> &body) {
    wanted_ = width_ = pool_.size() - spared_;
    const auto asked = Clock::now();
    const auto timed = [&] {
        start_ += Clock::now() - asked;
        body();
    };
    all_ != nullptr ? all_->alone(timed) : pool_.alone(timed);
}

} // namespace het::core::cpu
