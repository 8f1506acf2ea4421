// SPDX-License-Identifier: MIT
#pragma once

#include "heartbeat.hpp"
#include "outbox.hpp"

#include <optional>

namespace het::devd {

/// A command that is in flight, and the messages about it. One thread runs it; the first three
/// calls are for any other.
class Command final : public Job, private Faults {
public:
    /// What all commands of an epoch use.
    struct Links {
        Transport &transport;
        Outbox &outbox;
        Heartbeat &heartbeat;
    };

    /// `finish_earlier` ends the launches before it that are still on the device.
    Command(Links links, Bytes command, std::function<void()> finish_earlier);

    void cancel() { cancel_.request_stop(); }
    void hold(bool held);
    /// Takes a HET_OP_MAP. Throws EPROTO if it isn't whole.
    void answer(Bytes notice);

    /// Calls `step` unless the command has failed, and keeps what it throws as the command's error.
    void attempt(const std::function<void()> &step);
    /// Whether it has left a launch on the device that hasn't been seen to end.
    [[nodiscard]] bool is_queued() const { return queued_ != nullptr; }
    /// Waits about that long for that launch.
    void collect(std::chrono::nanoseconds patience);
    /// Once it is over.
    void reply(bool more_in_queue);

    [[nodiscard]] Bytes bytes() const override { return bytes_; }
    [[nodiscard]] const WaitContext &wait_context() const override { return wait_context_; }
    void copy(const Transfer &transfer) override;
    std::shared_ptr<ClientPages> map_client_pages(std::uint64_t size, Budget &extents) override;
    void account(core::Seconds time, core::Joules energy, bool more_to_come) override;
    void note_skipped_access() override;
    void await_release() override;
    std::shared_ptr<void> keep_alive() override;
    void finish_earlier() override { finish_earlier_(); }
    void finish_later(std::unique_ptr<QueuedLaunch> launch) override {
        queued_ = std::move(launch);
    }

private:
    Piece map(std::uint32_t window, std::uint32_t access, std::uint64_t offset,
              std::uint64_t size) override;
    void release() override;
    [[nodiscard]] const WaitContext &waits() const override { return wait_context_; }

    template <class Message> void post(Message message, het_message_kind kind, Outbox::Send when);
    void post_progress();
    void report(core::Clock::duration at_most_every);

    Links links_;
    const het_command header_;
    const std::vector<std::byte> bytes_;
    std::function<void()> finish_earlier_;
    std::stop_source cancel_;
    WaitContext wait_context_;
    core::Clock::time_point reported_;
    std::atomic<std::uint64_t> run_ns_ = 0;
    core::Joules energy_;
    std::uint32_t result_flags_ = 0;
    std::optional<Error> error_;
    enum class Lent : std::uint8_t { nothing, piece, bounce_buffer } lent_ = Lent::nothing;

    std::mutex mutex_; ///< protects the next two
    bool held_ = false;
    std::optional<std::pair<het_cmd_map, Piece>> answer_;
    std::condition_variable_any changed_;

    std::unique_ptr<QueuedLaunch> queued_; ///< last, since its heartbeats use the rest
};

/// Posts the reply to a command. `error` may be null.
void post_reply(Outbox &outbox, const het_command &head, std::uint64_t run_ns, const Error *error,
                Outbox::Send when, std::uint32_t flags = 0);

} // namespace het::devd
