// SPDX-License-Identifier: MIT
#include "sharing/lease_client.hpp"

#include "base/thread.hpp"
#include "base/urgency.hpp"
#include "sharing/program.hpp"
#include "sharing/session.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;

constexpr auto between_attempts = 250ms;
constexpr auto patience = 1s;
/// A killed daemon rings no bell.
constexpr auto between_checks = 500ms;

std::uint64_t innermost_program() {
    const auto scopes = board::program_scopes();
    return scopes.empty() ? 0 : scopes.back().id;
}

} // namespace

struct LeaseClient::Connection {
    std::unique_ptr<board::Session> session;
    std::array<LeaseGate::Slot, board::max_slots> slots;
};

LeaseClient::LeaseClient(ContextLock &lock, Warnings &warnings, policy::Terms terms, Hooks hooks,
                         board::Role role)
    : lock_(lock), warnings_(warnings), hooks_(std::move(hooks)), role_(role),
      program_(innermost_program()), terms_(terms) {}

LeaseClient::~LeaseClient() { stop(); }

void LeaseClient::start() {
    if (started_ || stopping_ != 0) {
        return;
    }
    try {
        attempting_ = 1;
        thread_ = start_thread("het-sharing", [this, dir = board::runtime_dir()] { work(dir); });
        started_ = true;
    } catch (const std::system_error &) {
        attempting_ = 0; // at the limit of threads, the context keeps to itself
    }
}

void LeaseClient::await_first_attempt() const {
    for (const auto limit = Clock::now() + patience; attempting_ != 0 && Clock::now() < limit;) {
        sleep_on(attempting_, 1, limit);
    }
}

void LeaseClient::stop() {
    {
        const Locked locked(lock_);
        stopping_ = 1;
        if (current_ != nullptr) {
            // The daemon rings at that, in case the thread is just about to sleep.
            current_->session->hang_up();
            wake_all(current_->session->leases());
        }
    }
    wake_sleepers(stopping_);
    thread_ = {};
}

void LeaseClient::describe() {
    if (current_ == nullptr) {
        return;
    }
    const board::Session &session = *current_->session;
    board::Report &report = session.report();
    bool revised = false;
    const auto processors = hooks_.processors();
    for (std::size_t index = 0; index < std::min(processors.size(), board::max_slots); ++index) {
        const auto &[gate, identity, profile] = processors[index];
        if (report.identities.at(index).update(identity)) {
            LeaseGate::Slot &slot = current_->slots.at(index);
            if (slot.session == nullptr) {
                slot = {&session, &session.leases().leases.at(index), &report.backlogs.at(index),
                        static_cast<unsigned>(identity.units)};
            }
            gate->take(&slot);
            revised = true;
        }
        if (profile) {
            revised = report.profiles.at(index).update(*profile) || revised;
        }
    }
    if (revised || report.revision == 0) {
        ++report.revision;
        session.ring();
    }
}

policy::Class LeaseClient::priority() const {
    const auto *const best = std::ranges::find_if(inherited_, [](int count) { return count != 0; });
    return std::min(terms_.priority, static_cast<policy::Class>(best - inherited_.begin()));
}

bool LeaseClient::refused(policy::Class priority) const {
    return current_ != nullptr && rank_of(priority) < current_->session->leases().best_class.get();
}

void LeaseClient::announce() {
    if (current_ != nullptr && current_->session->set_terms({priority(), terms_.weight})) {
        current_->session->ring();
    }
}

void LeaseClient::warn_of_weight() {
    if (auto warning =
            current_ != nullptr ? current_->session->weight_warning(terms_.weight) : std::nullopt) {
        warnings_.add(std::move(*warning));
    }
}

void LeaseClient::set_terms(std::optional<policy::Class> priority, std::optional<unsigned> weight) {
    const Locked locked(lock_);
    const policy::Terms terms{priority.value_or(terms_.priority), weight.value_or(terms_.weight)};
    if (terms.priority != terms_.priority && refused(terms.priority)) {
        throw Error(EPERM, "{}", board::realtime_refusal);
    }
    terms_ = terms;
    announce();
    if (weight) {
        warn_of_weight();
    }
}

void LeaseClient::inherit(policy::Class from, int change) {
    const Locked locked(lock_);
    inherited_.at(rank_of(from)) += change;
    announce();
}

/// Returns once the daemon has written the first leases, so that no launch slips past them.
const LeaseClient::Connection &LeaseClient::join(std::unique_ptr<board::Session> session) {
    const board::Leases &leases = session->leases();
    session->report().role.set(role_);
    session->report().program.set(program_);
    const Connection *connection = nullptr;
    {
        const Locked locked(lock_);
        connection = current_ = &connections_.emplace_back(Connection{std::move(session)});
        announce();
        describe();
        warn_of_weight();
        if (refused(terms_.priority)) {
            warnings_.add(fmt::format("going on as interactive: {}", board::realtime_refusal));
        }
    }
    await_bell(leases, 0, between_checks);
    return *connection;
}

void LeaseClient::listen(const Connection &connection) {
    const board::Session &session = *connection.session;
    for (std::optional<std::uint32_t> heard; stopping_ == 0;) {
        const std::uint32_t bell = session.leases().bell.load(std::memory_order_acquire);
        if (std::exchange(heard, bell) != bell) {
            session.report().echo.set(bell);
            hooks_.leases_changed();
        }
        if (!session.connected()) {
            return;
        }
        await_bell(session.leases(), bell, between_checks);
    }
}

void LeaseClient::leave() {
    {
        const Locked locked(lock_);
        for (const Processor &processor : hooks_.processors()) {
            processor.gate->take(nullptr);
        }
        std::exchange(current_, nullptr)->session->hang_up();
    }
    hooks_.leases_changed();
}

void LeaseClient::work(const std::filesystem::path &dir) {
    ask_for_short_slices();
    const auto let_jobs_start = [this] {
        attempting_ = 0;
        wake_sleepers(attempting_);
    };
    const auto waits_on = [&] {
        let_jobs_start();
        return stopping_ == 0;
    };
    for (bool warned = false; stopping_ == 0;) {
        const Connection *connection = nullptr;
        try {
            connection = &join(board::Session::open(dir, patience, waits_on));
        } catch (const Error &error) {
            if ((error.code() == EUSERS || error.code() == EACCES) &&
                !std::exchange(warned, true)) {
                warnings_.add(fmt::format("devices aren't being shared: {}", error.what()));
            }
        }
        let_jobs_start();
        if (connection != nullptr) {
            listen(*connection);
            leave();
        }
        sleep_on(stopping_, 0, Clock::now() + between_attempts);
    }
}

} // namespace het::core
