// SPDX-License-Identifier: MIT
#pragma once

#include "schedd/machine.hpp"
#include "schedd/server.hpp"
#include "sharing/session.hpp"
#include "support/eventually.hpp"
#include "unit/runtime/rig.hpp"

#include <csignal>

namespace het::schedd {

using namespace std::chrono_literals;
using test::eventually;

inline sigset_t no_signals() {
    sigset_t none;
    sigemptyset(&none);
    return none;
}

/// The daemon's server and machine on a thread, with four cores. Starvation prevention is off.
class Served : public test::WithModels {
protected:
    static constexpr unsigned cores = 4;

    Served() {
        setenv("HET_RUNTIME_DIR", scratch.path().c_str(), 1);
        rig.cpu_threads = cores;
        board::Config config;
        config.rules.patience = 1h;
        config.rights.realtime_group = getegid();
        server_.allow(config.rights);
        machine_.configure(config);
        thread_ = std::jthread([this](const std::stop_token &stop) { serve(stop); });
    }
    ~Served() override {
        remove_rivals();
        close();
        stop();
    }

    /// As a frozen daemon does, it leaves the leases as they are.
    void stop() { thread_ = {}; }

    template <class Use> std::invoke_result_t<Use, Machine &> with_machine(const Use &use) {
        const std::scoped_lock lock(mutex_);
        return use(machine_);
    }
    board::Usage usage() {
        return with_machine([](const Machine &machine) { return machine.usage(); });
    }
    /// That of the first context in that class on that device.
    board::ProgramUse use_of(policy::Class priority, std::string_view device) {
        for (const board::ProgramUse &use : usage().programs) {
            if (use.priority == rank_of(priority) && board::text_of(use.device) == device) {
                return use;
            }
        }
        return {};
    }

    /// A realtime client that has no work but what the test says.
    struct Rival {
        explicit Rival(std::unique_ptr<board::Session> own) : session(std::move(own)) {}

        void want(unsigned units, double seconds = 1) const {
            session->report().backlogs[0].seconds.set(seconds);
            session->report().backlogs[0].wanted.set(units);
            session->ring();
        }

        std::unique_ptr<board::Session> session;
        std::atomic<bool> answers{true};
    };

    /// Returns once the daemon has acted on it.
    Rival &add_rival(const std::string &device, unsigned units) {
        const het_device_info info = context().device(device).info();
        auto session = board::Session::open(scratch.path(), 60s);
        board::Report &report = session->report();
        report.priority.set(1);
        report.identities[0].write({board::to_name(device), std::to_array(info.uuid), info.kind,
                                    info.capacity, info.capacity != 0 ? cores : 1});
        report.backlogs[0].present.set(1);
        ++report.revision;
        std::unique_lock lock(mutex_);
        Rival &rival = rivals_.emplace_back(std::move(session));
        lock.unlock();
        rival.want(units);
        const auto state = units != 0 ? board::ProgramState::running : board::ProgramState::idle;
        EXPECT_TRUE(eventually([&] {
            const auto use = use_of(policy::Class::realtime, device);
            return use.client != 0 && use.state == static_cast<int>(state);
        }));
        return rival;
    }
    void remove_rivals() {
        const std::scoped_lock lock(mutex_);
        rivals_.clear();
    }

    test::Scratch scratch;
    std::vector<std::pair<pid_t, policy::Terms>> enforced; ///< under with_machine()

private:
    void serve(const std::stop_token &stop) {
        for (auto next = Clock::now(); !stop.stop_requested();) {
            server_.wait(std::min(next, Clock::now() + 5ms));
            const std::scoped_lock lock(mutex_);
            for (const Rival &rival : rivals_) {
                if (rival.answers) {
                    rival.session->report().echo.set(rival.session->leases().bell);
                }
            }
            const auto now = Clock::now();
            next = machine_.decide(now);
            machine_.account(now);
            if (const auto policy = machine_.take_policy()) {
                writer_.publish(*policy);
            }
            writer_.beat(now);
        }
    }

    std::mutex mutex_; ///< protects the next two
    std::list<Rival> rivals_;
    Machine machine_{cores, [this](pid_t pid, const policy::Terms &terms) {
                         enforced.emplace_back(pid, terms);
                     }};
    board::FolderLock folder_lock_{scratch.path()};
    board::Writer writer_{folder_lock_, {}};
    Server server_{
        folder_lock_,
        no_signals(),
        {[this](Client &client) { with_machine([&](Machine &m) { m.add(client); }); },
         [this](Client &client) { with_machine([&](Machine &m) { m.remove(client); }); }}};
    std::jthread thread_;
};

} // namespace het::schedd
