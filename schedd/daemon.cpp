// SPDX-License-Identifier: MIT
#include "daemon.hpp"

#include "board/config.hpp"
#include "board/writer.hpp"
#include "log.hpp"
#include "monitor.hpp"

#include <csignal>

namespace het::schedd {
namespace {

namespace board = core::board;

sigset_t taken_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
        sigaddset(&signals, signal);
    }
    return signals;
}

std::string summary(const board::Snapshot &policy) {
    return fmt::format("time weight {}, energy weight {}, energy models {}", policy.weights.time,
                       policy.weights.energy, policy.devices.size());
}

void reload(const Options &options, board::Writer &writer) {
    try {
        const auto policy = read_policy(options);
        writer.publish(policy);
        log(Level::info, "reloaded: " + summary(policy));
    } catch (const core::Error &error) {
        log(Level::error, fmt::format("keeping the old configuration: {}", error.what()));
    }
}

} // namespace

void hold_signals() {
    const auto signals = taken_signals();
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGPIPE, SIG_IGN); // losing the log is no reason to stop
}

board::Snapshot read_policy(const Options &options) {
    return options.config.empty() ? board::Snapshot{} : board::load_config(options.config);
}

void serve(const Options &options, const board::Snapshot &first) {
    // In this order, a second instance never takes the first one's pin, and whoever waits for the
    // board to appear has all its jobs counted.
    const board::Claim claim(board::runtime_dir());
    Monitor monitor;
    if (options.probe) {
        monitor.attach();
    }
    auto published = monitor.read();
    board::Writer writer(claim, first, published);
    log(Level::info, fmt::format("serving {}: {}", claim.dir().native(), summary(first)));

    const auto signals = taken_signals();
    const timespec period{.tv_sec = board::heartbeat_period.count()};
    for (int signal = 0; signal != SIGTERM && signal != SIGINT;
         signal = sigtimedwait(&signals, nullptr, &period)) {
        if (signal == SIGHUP) {
            if (options.probe) {
                monitor.attach();
            }
            reload(options, writer);
        }
        if (auto activity = monitor.read(); activity != published) {
            writer.publish(activity);
            published = std::move(activity);
        }
        writer.beat(core::Clock::now());
    }
    log(Level::info, "stopping");
}

} // namespace het::schedd
