// SPDX-License-Identifier: MIT
#include "client.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cmath>
#include <cstring>
#include <span>

namespace het::schedd {
namespace {

using namespace std::chrono_literals;
using board::layout::encode;

constexpr auto time_to_answer = 100ms;
/// A reported backlog is clamped to this, so that no client can make a device look useless forever.
constexpr double longest_backlog_s = 60;

/// Clamps to the range from 0 to `most`. NaN becomes 0.
double bounded(double value, double most) { return value > 0 ? std::min(value, most) : 0; }

core::Descriptor make_page(const char *name, std::size_t size) {
    auto file =
        core::take_or_throw(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), "make", name);
    if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
        throw core::file_error("size", name);
    }
    return file;
}

/// A page that can't shrink never gives the daemon a SIGBUS.
void seal(const core::Descriptor &file, int more) {
    if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | more) != 0) {
        throw core::file_error("seal", "a client's page");
    }
}

bool send_welcome(int socket, int error, std::span<const int> descriptors) {
    board::Welcome welcome{board::layout::version, static_cast<std::uint64_t>(error)};
    iovec data{&welcome, sizeof welcome};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(3 * sizeof(int))> control{};
    if (!descriptors.empty()) {
        message.msg_control = control.data();
        message.msg_controllen = control.size();
        cmsghdr *const header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof welcome;
}

} // namespace

Client::Client(core::Descriptor socket, Credentials who, std::uint64_t number,
               const board::Rights &rights)
    : credentials(std::move(who)), id(number), socket_(std::move(socket)),
      doorbell_(core::take_or_throw(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make", "an eventfd")) {
    const auto report = make_page("het-report", sizeof(board::Report));
    const auto leases = make_page("het-leases", sizeof(board::Leases));
    report_ = core::map<const board::Report>(report, "a report");
    leases_ = core::map<board::Leases>(leases, "leases");
    seal(report, 0);
    seal(leases, F_SEAL_FUTURE_WRITE);
    answered_ = Clock::now();
    allow(rights);
    if (!send_welcome(socket_.get(), 0, std::array{report.get(), leases.get(), doorbell_.get()})) {
        throw core::file_error("welcome", "a client");
    }
}

Client::~Client() {
    for (board::Lease &lease : leases_->leases) {
        lease.held_until_ns.set(0);
        lease.slice_ns.set(0);
        lease.handover_ns.set(0);
    }
    leases_->heartbeat_ns.set(0);
    // This comes first, so that a thread that the bell wakes finds the connection closed.
    shutdown(socket_.get(), SHUT_RDWR);
    ++leases_->bell;
    wake_all(*leases_);
}

void Client::reject(const core::Descriptor &socket) { send_welcome(socket.get(), EUSERS, {}); }

void Client::allow(const board::Rights &rights) {
    best_class_ = credentials.may_be_realtime(rights.realtime_group) ? policy::Class::realtime
                                                                     : policy::Class::interactive;
    leases_->best_class.set(static_cast<std::uint32_t>(best_class_));
    max_weight_ = credentials.sys_nice ? policy::Terms::max_weight : rights.max_weight;
    leases_->max_weight.set(max_weight_);
}

board::ProgramUse Client::row() const {
    return {.name = board::to_name(credentials.name),
            .client = id,
            .pid = static_cast<std::uint32_t>(credentials.pid),
            .uid = credentials.uid,
            .priority = static_cast<std::uint16_t>(terms_.priority),
            .weight = terms_.weight};
}

bool Client::read_report(Clock::time_point now) {
    const std::uint32_t revision = report_->revision.load(std::memory_order_acquire);
    const bool revised = std::exchange(revision_, revision) != revision;
    const std::uint32_t priority = report_->priority.get() - 1;
    const std::uint32_t weight = report_->weight.get();
    terms_ = {};
    if (priority < policy::class_names.size()) {
        terms_.priority = std::max(static_cast<policy::Class>(priority), best_class_);
    }
    if (weight >= 1 && weight <= policy::Terms::max_weight) {
        terms_.weight = std::min(weight, max_weight_);
    }
    role_ = std::min(report_->role.get(), board::Role::launcher);
    program_ = report_->program.get();
    const std::uint32_t echo = report_->echo.get();
    if (std::exchange(echo_, echo) != echo || echo == leases_->bell) {
        answered_ = now;
    }
    unresponsive_ = now - answered_ > time_to_answer;
    to_ring_ = to_ring_ || revised;
    return revised;
}

std::optional<board::Identity> Client::identity(std::size_t slot) const {
    const auto identity = report_->identities.at(slot).read();
    return identity && board::valid_name(board::text_of(identity->name)) &&
                   identity->kind <= HET_DEVICE_ACCELERATOR && identity->units != 0
               ? identity
               : std::nullopt;
}

std::optional<std::pair<std::uint64_t, board::MachineProfile>>
Client::profile(std::size_t slot) const {
    if (const auto raw = report_->profiles.at(slot).read()) {
        if (auto known = board::layout::decode(*raw)) {
            return std::pair(raw->key, std::move(*known));
        }
    }
    return std::nullopt;
}

policy::Demand Client::demand(std::size_t slot, unsigned units, Progress &progress) {
    constexpr std::uint64_t most_launches = 1U << 30U;
    constexpr double most_busy_s = 3600;
    const board::Backlog &backlog = report_->backlogs.at(slot);
    Seen &seen = seen_.at(slot);
    const std::uint64_t launches = backlog.launches.get();
    const double busy = backlog.busy_seconds.get();
    const std::uint64_t finished = launches - std::exchange(seen.launches, launches);
    progress.launches += finished <= most_launches ? finished : 0;
    progress.busy += Seconds(bounded(busy - std::exchange(seen.busy_seconds, busy), most_busy_s));

    policy::Demand demand{
        .terms = terms_, .present = backlog.present.get() != 0, .active = finished != 0};
    // On an overloaded machine the answer may be late, but a stopped client finishes nothing.
    if (demand.active) {
        answered_ = Clock::now();
        unresponsive_ = false;
    }
    if (unresponsive_) {
        demand.present = false;
        return demand;
    }
    demand.wanted = bounded(backlog.wanted.get(), units) / units;
    demand.running = bounded(backlog.running.get(), units) / units;
    demand.backlog = Seconds(bounded(backlog.seconds.get(), longest_backlog_s));
    demand.grain = Seconds(bounded(backlog.grain_seconds.get(), longest_backlog_s));
    if (const std::uint64_t due = backlog.due_ns.get(); due != 0) {
        demand.due = board::layout::decode_time(due);
    }
    return demand;
}

std::int64_t Client::memory_bytes(std::size_t slot) const {
    const auto bytes = static_cast<std::int64_t>(report_->backlogs.at(slot).memory_bytes.get());
    return role_ == board::Role::shim ? std::max<std::int64_t>(bytes, 0) : -1;
}

void Client::tell_name(std::size_t slot, std::string_view name) {
    leases_->leases.at(slot).name.update(board::to_name(name));
}

void Client::grant(std::size_t slot, const policy::Grant &grant, const policy::Demand &demand,
                   unsigned units, Clock::time_point now) {
    board::Lease &lease = leases_->leases.at(slot);
    const auto room = static_cast<std::uint32_t>(std::lround(grant.room * units));
    lease.room.set(room);
    if (room == units) {
        lease.held_until_ns.set(0);
    } else if (lease.held_until_ns.get() < encode(now + (board::hold_time * 3 / 4))) {
        lease.held_until_ns.set(encode(now + board::hold_time));
    }
    lease.slice_ns.set(static_cast<std::uint64_t>(grant.slice.count() * 1e9));
    lease.handover_ns.set(static_cast<std::uint64_t>(grant.handover.count() * 1e9));
    // A client that is held, for whatever reason, must be able to ask.
    lease.watched.set(grant.watched || room != units ? 1 : 0);
    lease.ahead_s.set(grant.outlook.ahead.count());
    lease.beside_s.set(grant.outlook.beside.count());
    lease.rivalry.set(grant.outlook.rivalry);
    lease.stretch.set(grant.outlook.stretch);
    lease.foreign.set(grant.outlook.foreign);

    // A client without work isn't woken. If it has just got some, its own notification brings the
    // daemon back here.
    double &least = seen_.at(slot).least_room;
    const double usable = grant.handover > 0s ? 0 : grant.room;
    least = std::min(least, usable);
    if (demand.wanted > least && usable > least) {
        least = usable;
        to_ring_ = true;
    }
}

void Client::ping(Seconds period, Clock::time_point now) {
    to_ring_ = to_ring_ || now - rung_ >= period;
}

void Client::flush(Clock::time_point now) {
    if (leases_->heartbeat_ns.get() < encode(now - board::hold_time)) {
        leases_->heartbeat_ns.set(encode(now));
    }
    if (std::exchange(to_ring_, false)) {
        rung_ = now;
        ++leases_->bell;
        wake_all(*leases_);
    }
}

} // namespace het::schedd
