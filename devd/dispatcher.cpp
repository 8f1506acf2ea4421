// SPDX-License-Identifier: MIT
#include "dispatcher.hpp"

#include <sys/random.h>

namespace het::devd {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using Send = Outbox::Send;

constexpr auto between_reports = 4ms;
constexpr auto between_pulses = 50ms;

/// Random, because a new process knows nothing of the epochs before it.
std::uint64_t new_epoch() {
    std::uint64_t number = 0;
    checked(getrandom(&number, sizeof number, 0), "can't choose an epoch");
    return number | 1U;
}

bool is_notice(const het_command &head) {
    return head.op == HET_OP_MAP || head.op == HET_OP_CANCEL || head.op == HET_OP_HOLD ||
           head.op == HET_OP_RESUME;
}

std::uint64_t nanoseconds(core::Seconds time) {
    return std::chrono::ceil<std::chrono::nanoseconds>(time).count();
}

} // namespace

/// A command that is in flight.
class Dispatcher::Entry final : public Job, private Faults {
public:
    Entry(Dispatcher &owner, Queue &queue, Bytes command)
        : header(decode<het_command>(command)), serial(++owner.accepted_), owner_(owner),
          queue_(queue), bytes_(command.begin(), command.end()),
          wait_context_{cancel.get_token(), [this] { report(between_pulses); }} {}

    [[nodiscard]] Bytes bytes() const override { return bytes_; }
    [[nodiscard]] const WaitContext &wait_context() const override { return wait_context_; }

    void copy(const Transfer &transfer) override {
        owner_.transport_.copy(header, transfer, *this);
        if (std::exchange(has_piece_, false)) {
            post(het_msg_release{.id = header.id}, HET_MSG_RELEASE, Send::soon);
        }
    }

    void account(core::Seconds time, bool more_to_come) override {
        run_time += time;
        if (more_to_come) {
            report(between_reports);
        }
    }

    void await_release() override {
        Lock lock(owner_.mutex_);
        WaitContext{wait_context_.cancel}.await(
            owner_.changed_, lock, [this] { return !queue_.held; }, 1h);
    }

    /// Returns why it failed.
    std::optional<Error> run() {
        reported_ = Clock::now();
        try {
            wait_context_.check();
            owner_.executor_.execute(*this);
            return std::nullopt;
        } catch (...) {
            return core::current_error();
        }
    }

    const het_command header;
    const std::uint64_t serial;
    std::stop_source cancel;
    core::Seconds run_time{};
    // Under the dispatcher's mutex:
    bool started = false;
    std::optional<het_cmd_map> answer;

private:
    template <class Message> void post(Message message, het_message_kind kind, Send when) {
        message.head = {header.epoch, kind, sizeof message};
        owner_.outbox_.post(bytes_of(message), when);
    }

    void report(Clock::duration at_most_every) {
        if (const auto now = Clock::now(); now - reported_ >= at_most_every) {
            reported_ = now;
            post(het_msg_progress{.id = header.id, .run_ns = nanoseconds(run_time)},
                 HET_MSG_PROGRESS, Send::now);
        }
    }

    het_cmd_map map(const Transfer &transfer, std::uint64_t offset, std::uint64_t size) override {
        Lock lock(owner_.mutex_);
        answer.reset();
        {
            const Unlocked unlocked(lock);
            post(het_msg_fault{{}, header.id, transfer.window, transfer.access, offset, size},
                 HET_MSG_FAULT, Send::now);
        }
        WaitContext{wait_context_.cancel}.await(
            owner_.changed_, lock, [this] { return answer.has_value(); }, 1h);
        const het_cmd_map piece = answer.value_or(het_cmd_map{});
        if (piece.error != 0 || piece.size == 0) {
            constexpr std::uint32_t last_errno = 4095;
            throw Error(piece.error - 1 < last_errno ? static_cast<int>(piece.error) : EPROTO,
                        "the job can't {} the caller's memory {} bytes past its pointer",
                        transfer.access == HET_ACCESS_READ ? "read" : "write", offset);
        }
        has_piece_ = true;
        return piece;
    }

    Dispatcher &owner_;
    Queue &queue_;
    std::vector<std::byte> bytes_;
    WaitContext wait_context_;
    Clock::time_point reported_;
    bool has_piece_ = false;
};

Dispatcher::Dispatcher(Processor &processor, Transport &transport)
    : processor_(processor), transport_(transport), epoch_(new_epoch()), outbox_(transport),
      executor_(processor) {}

Dispatcher::~Dispatcher() {
    {
        const Lock lock(mutex_);
        for (auto &[name, queue] : queues_) {
            for (const auto &entry : queue.entries) {
                entry->cancel.request_stop();
            }
        }
    }
    threads_.clear();
}

void Dispatcher::receive(Bytes commands) {
    while (!commands.empty()) {
        const auto head = decode<het_command>(commands);
        const std::size_t size = head.size;
        if (size < sizeof head || size > commands.size() || size % 8 != 0) {
            throw Error(EPROTO, "a command can't have {} bytes, of {}", size, commands.size());
        }
        if (!is_notice(head)) {
            accept(head, commands.first(size));
        } else if (head.epoch == epoch_) {
            notice(head, commands.first(size));
        }
        commands = commands.subspan(size);
    }
}

void Dispatcher::accept(const het_command &head, Bytes command) {
    const auto refuse = [&](const Error &error) { reply(head, {}, &error, Send::on_flush); };
    if (head.epoch != epoch_) {
        refuse(Error(ESTALE, "the command is from before the device restarted"));
        return;
    }
    const QueueName name(head.context, head.queue);
    Lock lock(mutex_);
    if (head.op == HET_OP_NOP && !queues_.contains(name)) {
        lock.unlock();
        reply(head, {}, nullptr, Send::on_flush);
        return;
    }
    // A queue outlives its last command for as long as the reply takes to send.
    if (in_flight_ >= HET_MAX_IN_FLIGHT || queues_.size() >= std::size_t{2} * HET_MAX_IN_FLIGHT) {
        lock.unlock();
        refuse(Error(EBUSY, "too many commands are in flight"));
        return;
    }
    const auto [queue, is_new] = queues_.try_emplace(name);
    queue->second.entries.push_back(std::make_unique<Entry>(*this, queue->second, command));
    ++in_flight_;
    if (is_new) {
        ready_.push_back(queue);
        if (threads_.size() < queues_.size()) {
            threads_.emplace_back([this](const std::stop_token &stop) { work(stop); });
        }
        lock.unlock();
        has_work_.notify_one();
    }
}

void Dispatcher::notice(const het_command &head, Bytes command) {
    Lock lock(mutex_);
    changed_.notify_all();
    if (head.op == HET_OP_HOLD || head.op == HET_OP_RESUME) {
        if (const auto found = queues_.find({head.context, head.queue}); found != queues_.end()) {
            found->second.held = head.op == HET_OP_HOLD && !found->second.entries.empty();
        }
        return;
    }
    for (auto &[name, queue] : queues_) {
        const auto found = std::ranges::find(queue.entries, head.id,
                                             [](const auto &entry) { return entry->header.id; });
        if (found == queue.entries.end() || (*found)->header.op == HET_OP_CLOSE) {
            continue;
        }
        if (head.op == HET_OP_MAP) {
            (*found)->answer = decode<het_cmd_map>(command, sizeof head);
        } else if ((*found)->started) {
            (*found)->cancel.request_stop();
        } else {
            const het_command victim = (*found)->header;
            queue.entries.erase(found);
            queue.held = queue.held && !queue.entries.empty();
            --in_flight_;
            lock.unlock();
            const Error error(ECANCELED, "the job was cancelled");
            reply(victim, {}, &error, Send::on_flush);
        }
        return;
    }
}

void Dispatcher::reply(const het_command &head, core::Seconds time, const Error *error, Send when) {
    het_msg_reply message{.id = head.id, .run_ns = nanoseconds(time)};
    std::size_t size = offsetof(het_msg_reply, text);
    if (error != nullptr) {
        message.error = error->code();
        size += (std::string_view(error->what()).copy(message.text, sizeof message.text - 1) + 8) /
                8 * 8;
    }
    message.head = {head.epoch, HET_MSG_REPLY, static_cast<std::uint32_t>(size)};
    outbox_.post(bytes_of(message).first(size), when);
}

void Dispatcher::drain(Queue &queue, Lock &lock) {
    while (!queue.entries.empty()) {
        Entry &entry = *queue.entries.front();
        entry.started = true;
        const het_command head = entry.header;
        const auto has_earlier = [&](const Queues::value_type &other) {
            return other.first.first == head.context && !other.second.entries.empty() &&
                   other.second.entries.front()->serial < entry.serial;
        };
        if (head.op == HET_OP_CLOSE) {
            changed_.wait(lock, entry.cancel.get_token(),
                          [&] { return std::ranges::none_of(queues_, has_earlier); });
        }
        lock.unlock();
        const std::optional<Error> error = entry.run();
        if (!processor_.daemon()->alive() && processor_.options().on_loss) {
            processor_.options().on_loss();
        }
        const core::Seconds time = entry.run_time;

        // The driver may send its next command as soon as it has the reply, so this one goes first.
        lock.lock();
        queue.entries.pop_front();
        --in_flight_;
        const bool more = !queue.entries.empty();
        queue.held = queue.held && more;
        changed_.notify_all();
        const Unlocked unlocked(lock);
        reply(head, time, error ? &*error : nullptr, more ? Send::soon : Send::now);
    }
}

void Dispatcher::work(const std::stop_token &stop) {
    Lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !ready_.empty(); })) {
        const auto queue = ready_.front();
        ready_.pop_front();
        drain(queue->second, lock);
        queues_.erase(queue);
    }
}

} // namespace het::devd
