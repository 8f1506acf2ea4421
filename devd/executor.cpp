// SPDX-License-Identifier: MIT
#include "executor.hpp"

#include "base/units.hpp"

#include <vector>

namespace het::devd {
namespace {

het_msg_reply reply_to(const het_command &command) {
    return {.head = {.epoch = command.epoch, .kind = HET_MSG_REPLY}, .id = command.id};
}

template <class T> T body(Bytes command) { return decode<T>(command, sizeof(het_command)); }

} // namespace

het_msg_reply refusal(const het_command &command, const Error &error) {
    het_msg_reply reply = reply_to(command);
    reply.error = error.code();
    std::string_view(error.what()).copy(reply.text, sizeof reply.text - 1);
    return reply;
}

het_msg_reply Executor::execute(Bytes command) {
    const auto head = decode<het_command>(command);
    const auto start = core::Clock::now();
    std::optional<core::Seconds> run_time;
    try {
        if (head.epoch != epoch_) {
            throw Error(ESTALE, "the command is from before the device restarted");
        }
        switch (head.op) {
        case HET_OP_NOP:
            break;
        case HET_OP_UPLOAD:
        case HET_OP_DOWNLOAD:
            copy(head, body<het_cmd_copy>(command));
            break;
        case HET_OP_LAUNCH:
            run_time.emplace(launch(head.context, command));
            break;
        case HET_OP_ALLOC:
            alloc(head.context, body<het_cmd_alloc>(command));
            break;
        case HET_OP_FREE:
            free({head.context, body<het_cmd_free>(command).memory});
            break;
        case HET_OP_CLOSE:
            close(head.context);
            break;
        default:
            throw Error(EOPNOTSUPP, "the device has no operation {}", head.op);
        }
    } catch (...) {
        return refusal(head, core::current_error());
    }
    het_msg_reply reply = reply_to(head);
    reply.run_ns =
        std::chrono::ceil<std::chrono::nanoseconds>(run_time.value_or(core::Clock::now() - start))
            .count();
    return reply;
}

Executor::Memory Executor::find(Name name) {
    const std::scoped_lock lock(mutex_);
    const auto found = memories_.find(name);
    if (found == memories_.end()) {
        throw Error(ENOENT, "the context has no memory {}", name.second);
    }
    return found->second;
}

void Executor::alloc(std::uint64_t context, const het_cmd_alloc &alloc) {
    const auto memory = std::make_shared<Processor::Memory>(processor_, alloc);
    const std::scoped_lock lock(mutex_);
    if (!memories_.try_emplace({context, alloc.memory}, memory).second) {
        throw Error(EEXIST, "the context already has a memory {}", alloc.memory);
    }
}

void Executor::free(Name name) {
    const Memory last_holder = find(name);
    const std::scoped_lock lock(mutex_);
    memories_.erase(name);
}

void Executor::close(std::uint64_t context) {
    const std::scoped_lock lock(mutex_);
    memories_.erase(memories_.lower_bound({context, 0}),
                    memories_.upper_bound({context, UINT64_MAX}));
}

void Executor::copy(const het_command &head, const het_cmd_copy &copy) {
    const Memory memory = find({head.context, copy.memory});
    const het_cmd_alloc &shape = memory->shape();
    if (copy.element_size != shape.element_size) {
        throw Error(EINVAL, "memory {} has elements of {} bytes, not {}", copy.memory,
                    shape.element_size, copy.element_size);
    }
    const het_rect rect = memory->inside(copy.rect);
    if (rect.rows == 0 || rect.cols == 0) {
        throw Error(EINVAL, "the rectangle to copy is empty");
    }

    const bool up = head.op == HET_OP_UPLOAD;
    std::byte *first = memory->acquire(rect, up ? HET_WRITE : HET_READ);
    const std::uint64_t pitch = shape.cols * shape.element_size;
    const std::uint64_t row_bytes = rect.cols * shape.element_size;
    const std::uint64_t rows_at_once = row_bytes == pitch && pitch == copy.pitch ? rect.rows : 1;
    for (std::uint64_t row = 0; row < rect.rows; row += rows_at_once) {
        const std::span data(first + row * pitch, rows_at_once * row_bytes);
        const std::uint64_t address = copy.address + row * copy.pitch;
        if (up) {
            dma_.read(address, data);
        } else {
            dma_.write(address, data);
        }
    }
}

double Executor::launch(std::uint64_t context, Bytes command) {
    const auto launch = body<het_cmd_launch>(command);
    if (launch.arg_count > HET_MAX_ARGS) {
        throw Error(E2BIG, "a launch has at most {} arguments", HET_MAX_ARGS);
    }
    std::vector<het_arg> args;
    std::vector<Memory> held; // against a free on another queue
    for (std::size_t i = 0; i < launch.arg_count; ++i) {
        auto arg = decode<het_cmd_arg>(command, launch.args_offset + i * sizeof(het_cmd_arg));
        if (arg.kind == HET_CMD_ARG_MEMORY) {
            Memory &memory = held.emplace_back(find({context, arg.value}));
            if (arg.view.rows == 0 || arg.view.cols == 0) {
                // It takes only its type from the memory, and need not lie inside.
                const het_cmd_alloc shape{arg.value, memory->shape().type,
                                          memory->shape().element_size, arg.view.rows,
                                          arg.view.cols};
                memory = std::make_shared<Processor::Memory>(processor_, shape);
                arg.view.row = arg.view.col = 0;
            }
            args.push_back(
                het_arg_view(memory->buffer(), HET_USE_DEFAULT, memory->inside(arg.view)));
        } else if (arg.kind == HET_CMD_ARG_SCALAR && het_type_size(arg.type) != 0) {
            // libhet would take an opaque scalar's value for a pointer; its size here is 0.
            args.push_back({.struct_size = sizeof(het_arg),
                            .kind = HET_ARG_SCALAR,
                            .type = arg.type,
                            .value = {.u64 = arg.value}});
        } else {
            throw Error(EINVAL, "argument {} is neither a memory nor a number", i + 1);
        }
    }
    return processor_.launch(launch, args);
}

} // namespace het::devd
