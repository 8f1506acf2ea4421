// SPDX-License-Identifier: MIT
#include "command.hpp"

namespace het::devd {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using Send = Outbox::Send;

constexpr auto between_reports = 4ms;

} // namespace

void post_reply(Outbox &outbox, const het_command &head, std::uint64_t run_ns, const Error *error,
                Send when, std::uint32_t flags) {
    het_msg_reply message{.id = head.id, .run_ns = run_ns, .flags = flags};
    std::size_t size = offsetof(het_msg_reply, text);
    if (error != nullptr) {
        message.error = error->code();
        size += (std::string_view(error->what()).copy(message.text, sizeof message.text - 1) + 8) /
                8 * 8;
    }
    message.head = {head.epoch, HET_MSG_REPLY, static_cast<std::uint32_t>(size)};
    outbox.post(bytes_of(message).first(size), when);
}

Command::Command(Links links, Bytes command, std::function<void()> finish_earlier)
    : links_(links), header_(decode<het_command>(command)), bytes_(command.begin(), command.end()),
      finish_earlier_(std::move(finish_earlier)),
      wait_context_{cancel_.get_token(), [this] { report(heartbeat_period); }} {}

template <class Message> void Command::post(Message message, het_message_kind kind, Send when) {
    message.head = {header_.epoch, kind, sizeof message};
    links_.outbox.post(bytes_of(message), when);
}

void Command::hold(bool held) {
    const Lock lock(mutex_);
    held_ = held;
    changed_.notify_all();
}

void Command::await_release() {
    Lock lock(mutex_);
    if (held_) {
        const Unlocked unlocked(lock);
        finish_earlier();
    }
    WaitContext{wait_context_.cancel}.await(changed_, lock, [this] { return !held_; }, 1h);
}

void Command::attempt(const std::function<void()> &step) {
    reported_ = Clock::now();
    try {
        if (!error_) {
            step();
        }
    } catch (...) {
        error_ = core::current_error();
        queued_.reset();
    }
}

void Command::collect(std::chrono::nanoseconds patience) {
    attempt([&] {
        if (queued_->wait(patience)) {
            queued_.reset();
        }
    });
}

void Command::reply(bool more_in_queue) {
    if (const auto microjoules =
            static_cast<std::uint64_t>(std::clamp(energy_.value * 1e6, 0.0, 1e18));
        microjoules != 0) {
        post(het_msg_energy{.id = header_.id, .energy_uj = microjoules}, HET_MSG_ENERGY,
             Send::on_flush);
    }
    // Another queue may be waiting for this one, and long commands seldom share an interrupt.
    const bool may_wait =
        more_in_queue && std::chrono::nanoseconds(run_ns_) < Outbox::longest_delay / 2;
    post_reply(links_.outbox, header_, run_ns_, error_ ? &*error_ : nullptr,
               may_wait ? Send::soon : Send::now, result_flags_);
}

void Command::post_progress() {
    post(het_msg_progress{.id = header_.id, .run_ns = run_ns_}, HET_MSG_PROGRESS, Send::now);
}

void Command::report(Clock::duration at_most_every) {
    if (const auto now = Clock::now(); now - reported_ >= at_most_every) {
        reported_ = now;
        post_progress();
    }
}

void Command::account(core::Seconds time, core::Joules energy, bool more_to_come) {
    run_ns_ += std::chrono::ceil<std::chrono::nanoseconds>(time).count();
    energy_ += energy;
    if (more_to_come) {
        report(between_reports);
    }
}

void Command::note_skipped_access() { result_flags_ |= HET_REPLY_SKIPPED_ACCESS; }

std::shared_ptr<void> Command::keep_alive() {
    return links_.heartbeat.start([this] { post_progress(); });
}

void Command::copy(const Transfer &transfer) {
    links_.transport.copy(header_, transfer, *this);
    release();
}

std::shared_ptr<ClientPages> Command::map_client_pages(std::uint64_t size, Budget &extents) {
    return links_.transport.map_client_pages(header_, size, extents, *this);
}

void Command::answer(Bytes notice) {
    const auto map = decode<het_cmd_map>(notice, sizeof(het_command));
    Piece piece{{map.address, map.size}};
    for (std::size_t index = 0; index < map.more; ++index) {
        piece.push_back(decode<het_cmd_segment>(notice, sizeof(het_command) + sizeof map +
                                                            (index * sizeof(het_cmd_segment))));
    }
    const Lock lock(mutex_);
    answer_.emplace(map, std::move(piece));
    changed_.notify_all();
}

Piece Command::map(std::uint32_t window, std::uint32_t access, std::uint64_t offset,
                   std::uint64_t size) {
    Lock lock(mutex_);
    answer_.reset();
    {
        const Unlocked unlocked(lock);
        post(het_msg_fault{{}, header_.id, window, access, offset, size}, HET_MSG_FAULT, Send::now);
    }
    WaitContext{wait_context_.cancel}.await(
        changed_, lock, [this] { return answer_.has_value(); }, 1h);
    auto [map, piece] = std::move(answer_).value_or(std::pair<het_cmd_map, Piece>());
    const bool has_empty = std::ranges::count(piece, 0, &het_cmd_segment::size) != 0;
    if (map.error != 0 || (size != 0 && has_empty)) {
        constexpr std::uint32_t last_errno = 4095;
        throw Error(map.error - 1 < last_errno ? static_cast<int>(map.error) : EPROTO,
                    "the job can't {} the caller's memory {} bytes past its pointer",
                    access == HET_ACCESS_READ ? "read" : "write", offset);
    }
    lent_ = (map.flags & HET_MAP_BOUNCED) != 0 ? Lent::bounce_buffer : Lent::piece;
    return std::move(piece);
}

void Command::release() {
    if (lent_ == Lent::bounce_buffer) {
        map(0, HET_ACCESS_WRITE, 0, 0);
    } else if (lent_ == Lent::piece) {
        post(het_msg_release{.id = header_.id}, HET_MSG_RELEASE, Send::soon);
    }
    lent_ = Lent::nothing;
}

} // namespace het::devd
