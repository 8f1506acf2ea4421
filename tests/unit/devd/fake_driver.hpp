// SPDX-License-Identifier: MIT
#pragma once

#include "dispatcher.hpp"
#include "fake_guest.hpp"
#include "het_accel_job.h"
#include "vhost/windows.hpp"

#include <gmock/gmock.h>

#include <optional>

namespace het::devd {

inline auto fails_with(int code) {
    return testing::Throws<Error>(testing::Property(&Error::code, code));
}

/// The driver's side of one epoch. A window's address is a pointer into this process.
class FakeDriver final : private Transport, private Dma {
public:
    struct Where {
        std::uint64_t context = 1;
        std::uint32_t queue = 1;
        std::uint16_t flags = 0;
        std::uint16_t user = 0;
    };

    explicit FakeDriver(Processor &processor) : dispatcher_(processor, *this) {}

    /// Returns the command's id.
    template <class... Parts> std::uint64_t post(Where where, het_op op, const Parts &...parts) {
        notify(where, op, ++last_id_, parts...);
        return last_id_;
    }
    template <class... Parts>
    void notify(Where where, het_op op, std::uint64_t id, const Parts &...parts) {
        const auto size = static_cast<std::uint32_t>((sizeof(het_command) + ... + sizeof parts));
        receive(join(
            het_command{epoch(), id, where.context, where.queue, op, size, where.flags, where.user},
            parts...));
    }
    void receive(Bytes commands) {
        dispatcher_.receive(commands);
        dispatcher_.outbox().flush();
    }
    [[nodiscard]] std::uint64_t epoch() const { return dispatcher_.epoch(); }

    /// Waits for the command's reply, and returns its errno.
    unsigned wait(std::uint64_t id) {
        await([&] { return replies_.contains(id); });
        const Lock lock(mutex_);
        text = replies_.at(id).text;
        run_ns = replies_.at(id).run_ns;
        energy_uj = energies_[id];
        return replies_.at(id).error;
    }
    template <class... Parts> unsigned run(Where where, het_op op, const Parts &...parts) {
        return wait(post(where, op, parts...));
    }
    bool ended(std::uint64_t id) {
        const Lock lock(mutex_);
        return replies_.contains(id);
    }
    void await_progress(std::uint64_t id) {
        await([&] { return progress_.contains(id); });
    }
    /// Waits for a fault of the command, or returns nothing once it has ended.
    std::optional<het_msg_fault> next_fault(std::uint64_t id) {
        await([&] { return faults_.contains(id) || replies_.contains(id); });
        const Lock lock(mutex_);
        const auto found = faults_.extract(id);
        return found ? std::optional(found.mapped()) : std::nullopt;
    }
    /// The ids of all replies so far.
    std::vector<std::uint64_t> order() {
        const Lock lock(mutex_);
        return order_;
    }

    unsigned alloc(Where where, std::uint64_t memory, std::uint64_t rows, std::uint64_t cols) {
        return run(where, HET_OP_ALLOC, het_cmd_alloc{memory, HET_F32, sizeof(float), rows, cols});
    }
    /// Returns the client's side of a new registered memory.
    core::Mapped<float> register_memory(Where where, std::uint64_t memory, std::uint64_t rows,
                                        std::uint64_t cols) {
        const std::uint64_t size =
            core::ceil_div(rows * cols * sizeof(float), FakeGuest::page) * FakeGuest::page;
        registering_ = Descriptor(memfd_create("registered", MFD_CLOEXEC));
        checked(ftruncate(registering_.get(), static_cast<off_t>(size)), "ftruncate");
        EXPECT_EQ(run(where, HET_OP_REGISTER,
                      het_cmd_register{{memory, HET_F32, sizeof(float), rows, cols}, 0, size}),
                  0)
            << text;
        return core::map_pages<float>(size, PROT_READ | PROT_WRITE, MAP_SHARED, registering_.get());
    }
    /// Between `values` and a memory's first elements, in rows of `cols`; 0: one row.
    unsigned move(Where where, het_op op, std::uint64_t memory, std::span<float> values,
                  std::uint64_t cols = 0) {
        cols = cols == 0 ? values.size() : cols;
        return run(where, op,
                   het_cmd_copy{memory,
                                {0, 0, values.size() / cols, cols},
                                address(values.data()),
                                cols * sizeof(float),
                                sizeof(float)});
    }
    std::vector<float> contents(Where where, std::uint64_t memory, std::size_t count) {
        std::vector<float> values(count);
        EXPECT_EQ(move(where, HET_OP_DOWNLOAD, memory, values), 0) << text;
        return values;
    }

    static std::uint64_t address(const void *data) {
        return reinterpret_cast<std::uintptr_t>(data);
    }

    // Of the latest reply that was waited for.
    std::string text;
    std::uint64_t run_ns = 0;
    std::uint64_t energy_uj = 0;

private:
    template <class Ready> void await(const Ready &ready) {
        Lock lock(mutex_);
        while (!changed_.wait_for(lock, std::chrono::milliseconds(1), ready)) {
            const Unlocked unlocked(lock);
            dispatcher_.outbox().flush();
        }
    }

    void send(Bytes messages) noexcept override {
        const Lock lock(mutex_);
        while (!messages.empty()) {
            const auto head = decode<het_message>(messages);
            if (head.kind == HET_MSG_REPLY) {
                het_msg_reply reply{};
                std::memcpy(&reply, messages.data(), head.size);
                EXPECT_TRUE(replies_.emplace(reply.id, reply).second) << "a second reply";
                order_.push_back(reply.id);
            } else if (head.kind == HET_MSG_PROGRESS) {
                ++progress_[decode<het_msg_progress>(messages).id];
            } else if (head.kind == HET_MSG_ENERGY) {
                energies_[decode<het_msg_energy>(messages).id] =
                    decode<het_msg_energy>(messages).energy_uj;
            } else if (head.kind == HET_MSG_FAULT) {
                faults_[decode<het_msg_fault>(messages).id] = decode<het_msg_fault>(messages);
            }
            messages = messages.subspan(head.size);
        }
        changed_.notify_all();
    }

    void copy(const het_command &command, const Transfer &transfer, Faults &faults) override {
        vhost::copy_window(*this, command, transfer, faults);
    }
    std::shared_ptr<ClientPages> map_client_pages(const het_command & /*command*/,
                                                  std::uint64_t size, Budget &extents,
                                                  Faults & /*faults*/) override {
        auto pages = std::make_shared<ClientPages>(size, extents.take(1));
        pages->map(0, size, registering_.get(), 0);
        return pages;
    }
    // NOLINTBEGIN(performance-no-int-to-ptr)
    void read(std::uint64_t from, std::span<std::byte> into) override {
        std::memcpy(into.data(), reinterpret_cast<const void *>(from), into.size());
    }
    void write(std::uint64_t to, Bytes from) override {
        std::memcpy(reinterpret_cast<void *>(to), from.data(), from.size());
    }
    // NOLINTEND(performance-no-int-to-ptr)

    std::uint64_t last_id_ = 0;
    Descriptor registering_;
    std::mutex mutex_; ///< protects the next five
    std::map<std::uint64_t, std::uint64_t> energies_;
    std::map<std::uint64_t, het_msg_reply> replies_;
    std::map<std::uint64_t, unsigned> progress_;
    std::map<std::uint64_t, het_msg_fault> faults_;
    std::vector<std::uint64_t> order_;
    std::condition_variable changed_;
    Dispatcher dispatcher_;
};

/// A launch's body, which `count` arguments follow.
inline het_cmd_launch launch_of(std::string_view kernel, std::uint32_t count) {
    het_cmd_launch launch{.args_offset = sizeof(het_command) + sizeof launch, .arg_count = count};
    kernel.copy(launch.kernel, sizeof launch.kernel);
    return launch;
}

inline het_cmd_arg view_of(std::uint64_t memory, std::uint64_t rows, std::uint64_t cols) {
    return {.kind = HET_CMD_ARG_MEMORY, .value = memory, .view = {0, 0, rows, cols}};
}

inline het_cmd_arg scalar_of(float value) {
    return {.type = HET_F32, .value = std::bit_cast<std::uint32_t>(value)};
}

} // namespace het::devd
