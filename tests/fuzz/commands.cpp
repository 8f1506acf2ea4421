// SPDX-License-Identifier: MIT
// Whatever a guest sends, each command gets one reply, and all memory comes back.
#include "dispatcher.hpp"
#include "fuzz/script.hpp"
#include "vhost/windows.hpp"

namespace het::devd {
namespace {

constexpr std::uint64_t memory_bytes = 96U << 10U;

void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

template <class... Parts> auto command(het_op op, std::uint16_t flags, const Parts &...parts) {
    const auto size = static_cast<std::uint32_t>((sizeof(het_command) + ... + sizeof parts));
    return join(het_command{.context = 1, .op = op, .size = size, .flags = flags}, parts...);
}

template <class... Args> auto launch(std::string_view kernel, const Args &...args) {
    het_cmd_launch body{.args_offset = sizeof(het_command) + sizeof body,
                        .arg_count = sizeof...(args)};
    kernel.copy(body.kernel, sizeof body.kernel);
    return command(HET_OP_LAUNCH, HET_COMMAND_FAULTS, body, args...);
}

Script good_session() {
    const auto view = [](std::uint64_t memory, std::uint64_t side = 8) {
        return het_cmd_arg{.kind = HET_CMD_ARG_MEMORY, .value = memory, .view = {0, 0, side, side}};
    };
    const het_cmd_arg one{.type = HET_I32, .value = 1};
    const het_cmd_arg pointer{HET_CMD_ARG_POINTER, HET_F32, 0, {0, 0, 8, 8}, 3, 4, 40};
    const het_cmd_copy copy{1, {1, 1, 4, 4}, 64, 32, 4};
    return {command(HET_OP_ALLOC, 0, het_cmd_alloc{1, HET_F32, 4, 8, 8}),
            command(HET_OP_ALLOC, 0, het_cmd_alloc{2, HET_F32, 4, 8, 8}),
            command(HET_OP_UPLOAD, 0, copy),
            launch("gemm", view(1), view(1), view(2), one, one, one, one),
            launch("axpy", one, view(1), pointer),
            launch("conv2d", view(1), view(1, 3), view(2)),
            launch("reduce", pointer, view(2, 1), one),
            launch("softmax", view(1), view(1)),
            launch("trsm", view(1), view(2), one, one),
            launch("syrk", view(1), view(2)),
            launch("potrf", view(2)),
            command(HET_OP_DOWNLOAD, HET_COMMAND_FAULTS, copy),
            command(HET_OP_REGISTER, 0, het_cmd_register{{3, HET_F32, 4, 8, 8}, 16, 4096}),
            command(HET_OP_BLIT, 0, het_cmd_blit{1, 3, {1, 1, 4, 4}, 2, 2}),
            launch("softmax", view(3), view(3)),
            command(HET_OP_FREE, HET_COMMAND_REGISTERED, het_cmd_free{3}),
            command(HET_OP_LOAD, 0, het_cmd_load{1, "k", 0, 0, 0, 16}),
            command(HET_OP_UNLOAD, 0, het_cmd_unload{1}),
            command(HET_OP_MAP, 0, het_cmd_map{128, 16}),
            command(HET_OP_HOLD, 0),
            command(HET_OP_NOP, 0),
            command(HET_OP_CANCEL, 0),
            command(HET_OP_FREE, 0, het_cmd_free{2}),
            command(HET_OP_CLOSE, 0)};
}

/// Checks the device's messages, and answers its faults at once.
class Driver final : public Transport, private Faults {
public:
    void send(Bytes messages) noexcept override {
        require(messages.size() <= HET_MAX_MESSAGE_SIZE);
        const Lock lock(mutex_);
        while (!messages.empty()) {
            const auto head = decode<het_message>(messages);
            require(head.size >= sizeof head && head.size <= messages.size() && head.size % 8 == 0);
            if (head.kind == HET_MSG_REPLY) {
                het_msg_reply reply{};
                std::memcpy(&reply, messages.data(), head.size);
                require((reply.error != 0) == (reply.text[0] != 0));
                ++replies_;
            }
            messages = messages.subspan(head.size);
        }
        changed_.notify_all();
    }

    void copy(const het_command &command, const Transfer &transfer, Faults & /*device*/) override {
        vhost::copy_window(guest().lease, command, transfer, *this);
    }

    std::shared_ptr<ClientPages> map_client_pages(const het_command & /*command*/,
                                                  std::uint64_t size, Budget &extents,
                                                  Faults & /*device*/) override {
        return guest().lease.map({{0, size}}, extents, waits_);
    }

    void await_replies(std::size_t count) {
        Lock lock(mutex_);
        changed_.wait(lock, [&] { return replies_ >= count; });
        require(replies_ == count);
    }

private:
    static FakeGuest &guest() {
        static FakeGuest one;
        return one;
    }

    Piece map(std::uint32_t /*window*/, std::uint32_t /*access*/, std::uint64_t offset,
              std::uint64_t size) override {
        require(size != 0 && size <= HET_MAX_MAP_SIZE);
        return {{offset, 1 + (offset % 97)}, {0, 5}};
    }
    void release() override {}
    [[nodiscard]] const WaitContext &waits() const override { return waits_; }

    WaitContext waits_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t replies_ = 0;
};

void play(Processor &processor, Script script) {
    Driver driver;
    Dispatcher dispatcher(processor, driver);
    std::size_t commands = 0;
    for (auto &step : script) {
        het_command head{};
        if (step.size() >= sizeof head) {
            head = decode<het_command>(step);
            head.epoch ^= dispatcher.epoch();
            std::memcpy(step.data(), &head, sizeof head);
            step.resize(
                std::min<std::size_t>(step.size(), std::max<std::size_t>(head.size, sizeof head)));
        }
        try {
            dispatcher.receive(step);
        } catch (const Error &error) {
            require(error.code() == EPROTO);
            return;
        }
        dispatcher.outbox().flush();
        commands += !step.empty() && (head.op < HET_OP_MAP || head.op > HET_OP_RESUME) ? 1 : 0;
        driver.await_replies(commands);
    }
}

} // namespace
} // namespace het::devd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    using namespace het::devd;
    // A load gets as far as starting its worker.
    static auto *const processor = new Processor(
        {.device = {.threads = 1}, .memory_bytes = memory_bytes, .worker = {.program = ""}});
    play(*processor, damaged(good_session(), {data, size}));
    processor->budget().take(memory_bytes);
    return 0;
}
