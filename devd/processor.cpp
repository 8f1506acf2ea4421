// SPDX-License-Identifier: MIT
#include "processor.hpp"

#include "dma.hpp"
#include "fd.hpp"

#include <xxhash.h>

#include <algorithm>
#include <climits>

namespace het::devd {
namespace {

/// Charged on top of each memory's data, which also bounds how many there can be.
constexpr std::uint64_t bookkeeping_bytes = 4096;

int check(int result) {
    if (result < 0) {
        throw Error(-result, "{}", het_last_error());
    }
    return result;
}

/// libhet calls the CPU's UUID zero, which in a guest would mean the guest's own cores.
std::array<std::uint8_t, 16> uuid_of(const het_device_info &info) {
    auto uuid = std::to_array(info.uuid);
    if (uuid != decltype(uuid){}) {
        return uuid;
    }
    std::array<char, HOST_NAME_MAX + 1> host{};
    checked(gethostname(host.data(), host.size() - 1), "can't read the host's name");
    return std::bit_cast<decltype(uuid)>(XXH3_128bits(host.data(), host.size()));
}

} // namespace

Processor::Processor(const Options &options) {
    const het_context_desc desc{.struct_size = sizeof desc, .cpu_threads = options.cpu_threads};
    het_context *context = nullptr;
    check(het_context_create(&desc, &context));
    context_.reset(context);
    check(het_device_find(context, options.device.c_str(), &device_));
    check(het_device_open(device_));

    het_device_info info{.struct_size = sizeof info};
    check(het_device_get_info(device_, &info));
    hello_.head.kind = HET_MSG_HELLO;
    hello_.version = HET_PROTOCOL_VERSION;
    hello_.units = info.units;
    hello_.memory_bytes = std::min(options.memory_bytes, info.memory_bytes);
    hello_.flops = static_cast<std::uint64_t>(info.flops);
    std::ranges::copy(options.uuid.value_or(uuid_of(info)), hello_.uuid);
    fmt::format_to_n(hello_.description, sizeof hello_.description - 1, "{} ({} of het-devd)",
                     info.description, info.name);
    free_bytes_ = hello_.memory_bytes;
}

double Processor::launch(const het_cmd_launch &launch, std::span<const het_arg> args) {
    const std::string name(launch.kernel, strnlen(launch.kernel, sizeof launch.kernel));
    het_job job{.struct_size = sizeof job,
                .arg_count = static_cast<std::uint32_t>(args.size()),
                .args = args.data(),
                .device = device_};
    std::ranges::copy(launch.begin, job.part_begin);
    std::ranges::copy(launch.end, job.part_end);
    check(het_kernel_builtin(name.c_str(), &job.kernel));
    const std::unique_ptr<het_kernel, Releaser<het_kernel_release>> kernel(job.kernel);

    het_event *raw_event = nullptr;
    check(het_submit(context_.get(), &job, &raw_event));
    const std::unique_ptr<het_event, Releaser<het_event_release>> event(raw_event);
    check(het_event_wait(raw_event));

    het_share share{.struct_size = sizeof share};
    check(het_event_shares(raw_event, &share, 1));
    return share.seconds;
}

Processor::Memory::Memory(Processor &processor, const het_cmd_alloc &shape) : shape_(shape) {
    if (shape.type != HET_OPAQUE && shape.element_size != het_type_size(shape.type)) {
        throw Error(EINVAL, "type {} has no elements of {} bytes", shape.type, shape.element_size);
    }
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(shape.rows, shape.cols, &bytes) ||
        __builtin_mul_overflow(bytes, shape.element_size, &bytes) ||
        __builtin_add_overflow(bytes, bookkeeping_bytes, &bytes)) {
        throw Error(EOVERFLOW, "the size of a {}x{} memory wraps", shape.rows, shape.cols);
    }

    std::uint64_t free = processor.free_bytes_;
    do {
        if (bytes > free) {
            throw Error(ENOMEM, "a memory needs {} bytes, and the device has {} of its {} left",
                        bytes, free, processor.hello_.memory_bytes);
        }
    } while (!processor.free_bytes_.compare_exchange_weak(free, free - bytes));
    charge_ = {&processor, Refund{bytes}};

    const het_buffer_desc desc{.struct_size = sizeof desc,
                               .type = shape.type,
                               .rows = shape.rows,
                               .cols = shape.cols,
                               .element_size = shape.type == HET_OPAQUE ? shape.element_size : 0};
    het_buffer *buffer = nullptr;
    check(het_buffer_create(processor.context_.get(), &desc, &buffer));
    buffer_.reset(buffer);
}

het_rect Processor::Memory::inside(const het_cmd_rect &rect) const {
    if (rect.row > shape_.rows || rect.rows > shape_.rows - rect.row || rect.col > shape_.cols ||
        rect.cols > shape_.cols - rect.col) {
        throw Error(ERANGE, "{}x{} at row {}, column {} lies outside the {}x{} memory {}",
                    rect.rows, rect.cols, rect.row, rect.col, shape_.rows, shape_.cols,
                    shape_.memory);
    }
    return {rect.row, rect.col, rect.rows, rect.cols};
}

std::byte *Processor::Memory::acquire(const het_rect &rect, het_use use) const {
    check(het_buffer_acquire(buffer(), &rect, use));
    return static_cast<std::byte *>(het_buffer_data(buffer())) +
           (rect.row * shape_.cols + rect.col) * shape_.element_size;
}

} // namespace het::devd
