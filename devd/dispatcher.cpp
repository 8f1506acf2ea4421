// SPDX-License-Identifier: MIT
#include "dispatcher.hpp"

#include <sys/random.h>

namespace het::devd {
namespace {

using namespace std::chrono_literals;
using Send = Outbox::Send;

/// With one launch behind the one that runs, a GPU has no gap between them.
constexpr std::ptrdiff_t most_queued = 2;
/// How long a queue's thread waits for a launch before it looks for new commands.
constexpr auto collecting_step = 50us;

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

} // namespace

Dispatcher::Dispatcher(Processor &processor, Transport &transport)
    : processor_(processor), transport_(transport), epoch_(new_epoch()), outbox_(transport),
      executor_(processor) {}

Dispatcher::~Dispatcher() {
    {
        const Lock lock(mutex_);
        for (auto &[name, queue] : queues_) {
            for (const auto &entry : queue.entries) {
                entry.command->cancel();
            }
        }
    }
    threads_.clear();
}

void Dispatcher::report_power() {
    power_reports_ = processor_.energy().subscribe([this](het_msg_power message) {
        message.head = {epoch_, HET_MSG_POWER, sizeof message};
        outbox_.post(bytes_of(message), Send::now);
    });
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
    const auto refuse = [&](const Error &error) {
        post_reply(outbox_, head, 0, &error, Send::on_flush);
    };
    if (head.epoch != epoch_) {
        refuse(Error(ESTALE, "the command is from before the device restarted"));
        return;
    }
    const QueueName name(head.context, head.queue);
    Lock lock(mutex_);
    if (head.op == HET_OP_NOP && !queues_.contains(name)) {
        lock.unlock();
        post_reply(outbox_, head, 0, nullptr, Send::on_flush);
        return;
    }
    // A queue outlives its last command for as long as the reply takes to send.
    if (in_flight_ >= HET_MAX_IN_FLIGHT || queues_.size() >= std::size_t{2} * HET_MAX_IN_FLIGHT) {
        lock.unlock();
        refuse(Error(EBUSY, "too many commands are in flight"));
        return;
    }
    const auto [queue, is_new] = queues_.try_emplace(name);
    Queue &own = queue->second;
    const auto finish_earlier = [this, &own] {
        Lock again(mutex_);
        while (own.entries.front().command->is_queued()) {
            collect_first(own, 1s, again);
        }
    };
    const Command::Links links{transport_, outbox_, heartbeat_};
    own.entries.push_back(
        {std::make_unique<Command>(links, command, finish_earlier), head, ++accepted_});
    own.entries.back().command->hold(own.held);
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
    if (head.op == HET_OP_HOLD || head.op == HET_OP_RESUME) {
        if (const auto found = queues_.find({head.context, head.queue}); found != queues_.end()) {
            Queue &queue = found->second;
            queue.held = head.op == HET_OP_HOLD && !queue.entries.empty();
            for (const Entry &entry : queue.entries) {
                entry.command->hold(queue.held);
            }
        }
        return;
    }
    for (auto &[name, queue] : queues_) {
        const auto found = std::ranges::find(queue.entries, head.id,
                                             [](const Entry &entry) { return entry.head.id; });
        if (found == queue.entries.end() || found->head.op == HET_OP_CLOSE) {
            continue;
        }
        if (head.op == HET_OP_MAP) {
            found->command->answer(command);
        } else if (found->started) {
            found->command->cancel();
        } else {
            const het_command victim = found->head;
            queue.entries.erase(found);
            queue.held = queue.held && !queue.entries.empty();
            --in_flight_;
            ended_.notify_all();
            lock.unlock();
            const Error error(ECANCELED, "the job was cancelled");
            post_reply(outbox_, victim, 0, &error, Send::on_flush);
        }
        return;
    }
}

void Dispatcher::finish(Queue &queue, std::list<Entry>::iterator entry, Lock &lock) {
    // The driver may send its next command as soon as it has the reply, so this one goes first.
    const auto command = std::move(entry->command);
    queue.entries.erase(entry);
    --in_flight_;
    const bool more = !queue.entries.empty();
    queue.held = queue.held && more;
    ended_.notify_all();
    const Unlocked unlocked(lock);
    if (!processor_.daemon()->alive() && processor_.options().on_loss) {
        processor_.options().on_loss();
    }
    command->reply(more);
}

void Dispatcher::start(Queue &queue, std::list<Entry>::iterator entry, Lock &lock) {
    Command &command = *entry->command;
    entry->started = true;
    const auto has_earlier = [&](const Queues::value_type &other) {
        return other.first.first == entry->head.context && !other.second.entries.empty() &&
               other.second.entries.front().serial < entry->serial;
    };
    if (entry->head.op == HET_OP_CLOSE) {
        ended_.wait(lock, command.wait_context().cancel,
                    [&] { return std::ranges::none_of(queues_, has_earlier); });
    }
    {
        const Unlocked unlocked(lock);
        command.attempt([&] {
            command.wait_context().check();
            executor_.execute(command);
        });
    }
    if (!command.is_queued()) {
        finish(queue, entry, lock);
    }
}

void Dispatcher::collect_first(Queue &queue, std::chrono::nanoseconds patience, Lock &lock) {
    Command &command = *queue.entries.front().command;
    {
        const Unlocked unlocked(lock);
        command.collect(patience);
    }
    if (!command.is_queued()) {
        finish(queue, queue.entries.begin(), lock);
    }
}

void Dispatcher::drain(Queue &queue, Lock &lock) {
    while (!queue.entries.empty()) {
        const auto next = std::ranges::find(queue.entries, false, &Entry::started);
        const auto queued = std::distance(queue.entries.begin(), next);
        if (queued == 0 || (queued < most_queued && next != queue.entries.end() &&
                            next->head.op == HET_OP_LAUNCH)) {
            start(queue, next, lock);
        } else {
            collect_first(queue, collecting_step, lock);
        }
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
