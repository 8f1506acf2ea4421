// SPDX-License-Identifier: MIT
#include "sharing/lease_client.hpp"

#include "base/thread.hpp"
#include "base/urgency.hpp"
#include "device/topology.hpp"
#include "sharing/session.hpp"

namespace het::core {
namespace {

using namespace std::chrono_literals;
using Lock = std::unique_lock<Mutex>;

constexpr auto between_attempts = 250ms;
constexpr auto patience = 1s;
/// A killed daemon rings no bell.
constexpr auto between_checks = 500ms;

/// Writes the section unless it holds `value` already, and returns whether it did.
template <class T> bool update(board::layout::Section<T> &section, const T &value) {
    if (section.words == std::bit_cast<decltype(section.words)>(value)) {
        return false;
    }
    section.write(value);
    return true;
}

board::Identity identity_of(const Processor &processor) {
    const DeviceInfo &info = processor.backends.front()->info();
    board::Identity identity{board::to_name(processor.name), info.uuid, info.kind, 0, 1};
    if (info.uuid == Uuid{}) {
        identity.capacity = processor.cluster != nullptr ? processor.cluster->capacity : 1024;
        identity.units = info.units;
    }
    return identity;
}

std::optional<board::layout::Profile> profile_of(const Processor &processor) {
    const DeviceBackend &backend = *processor.backends.front();
    if (backend.profile.origin != HET_MEASURED || backend.profile_is_the_boards) {
        return std::nullopt;
    }
    board::MachineProfile known{backend.profile};
    const PowerRecord &power = processor.power;
    if (power.from_kernel && power.from_kernel->states.size() <= board::max_states) {
        known.energy = power.from_kernel;
    } else if (power.fit) {
        known.energy = policy::model_of(*power.fit, processor.energy);
    }
    return board::layout::encode(board::hash_key(backend.key), known);
}

} // namespace

struct LeaseClient::Connection {
    std::unique_ptr<board::Session> session;
    std::array<LeaseGate::Seat, board::max_seats> seats;
};

LeaseClient::LeaseClient(Topology &topology, Mutex &lock, policy::Terms terms, Hooks hooks)
    : topology_(topology), mutex_(lock), hooks_(std::move(hooks)), terms_(terms) {}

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
        const Lock lock(mutex_);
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
    for (Processor &processor : topology_.processors()) {
        const std::size_t index = processor.index;
        if (index == board::max_seats) {
            break;
        }
        if (const auto identity = identity_of(processor);
            update(report.identities.at(index), identity)) {
            LeaseGate::Seat &seat = current_->seats.at(index);
            if (seat.session == nullptr) {
                seat = {&session, &session.leases().leases.at(index), &report.backlogs.at(index),
                        static_cast<unsigned>(identity.units)};
            }
            processor.gate.take(&seat);
            revised = true;
        }
        if (const auto profile = profile_of(processor)) {
            revised = update(report.profiles.at(index), *profile) || revised;
        }
    }
    if (revised || report.revision == 0) {
        ++report.revision;
        session.ring();
    }
}

policy::Class LeaseClient::priority() const {
    const auto *const lent = std::ranges::find_if(inherited_, [](int count) { return count != 0; });
    return std::min(terms_.priority, static_cast<policy::Class>(lent - inherited_.begin()));
}

bool LeaseClient::refused(policy::Class priority) const {
    return current_ != nullptr && rank_of(priority) < current_->session->leases().best_class.get();
}

void LeaseClient::announce() {
    if (current_ == nullptr) {
        return;
    }
    board::Report &report = current_->session->report();
    const auto number = static_cast<std::uint32_t>(rank_of(priority()) + 1);
    if (report.priority.get() != number || report.weight.get() != terms_.weight) {
        report.priority.set(number);
        report.weight.set(terms_.weight);
        current_->session->ring();
    }
}

void LeaseClient::set_terms(const policy::Terms &terms) {
    if (terms.priority != terms_.priority && refused(terms.priority)) {
        throw Error(EPERM, "{}", board::realtime_refusal);
    }
    terms_ = terms;
    announce();
}

void LeaseClient::borrow(policy::Class from, int change) {
    inherited_.at(rank_of(from)) += change;
    announce();
}

/// Returns once the daemon has written the first leases, so that no launch slips past them.
const LeaseClient::Connection &LeaseClient::join(std::unique_ptr<board::Session> session) {
    const board::Leases &leases = session->leases();
    Lock lock(mutex_);
    Connection &connection = connections_.emplace_back(Connection{std::move(session)});
    current_ = &connection;
    announce();
    describe();
    const bool demoted = refused(terms_.priority);
    lock.unlock();
    if (demoted) {
        hooks_.warn(fmt::format("going on as interactive: {}", board::realtime_refusal));
    }
    await_bell(leases, 0, between_checks);
    return connection;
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
    Lock lock(mutex_);
    for (Processor &processor : topology_.processors()) {
        processor.gate.take(nullptr);
    }
    std::exchange(current_, nullptr)->session->hang_up();
    lock.unlock();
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
                hooks_.warn(fmt::format("devices aren't being shared: {}", error.what()));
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
