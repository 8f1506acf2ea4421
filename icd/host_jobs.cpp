// SPDX-License-Identifier: MIT
#include "host_jobs.hpp"

#include "process.hpp"

#include <cstring>

namespace het::icd {
namespace {

/// A transfer without gaps has a work-item for each block of this size, so that cores share it.
constexpr std::size_t block_bytes = std::size_t{256} << 10U;

void move_bytes(const Transfer &transfer, std::byte *buffer, std::byte *host, std::size_t bytes) {
    // They are equal where a program reads or writes through the pointer that the buffer wraps.
    if (buffer != host) {
        const bool reads = transfer.direction == Transfer::Direction::read;
        std::memmove(reads ? host : buffer, reads ? buffer : host, bytes);
    }
}

Transfer transfer_of(const het_call &call) {
    Transfer transfer;
    std::memcpy(&transfer, call.args[1].data, sizeof transfer);
    transfer.host += transfer.in_host.offset;
    return transfer;
}

int move_blocks(const het_call *call) {
    const Transfer transfer = transfer_of(*call);
    const std::size_t begin = call->begin[0] * block_bytes;
    const std::size_t end = std::min(call->end[0] * block_bytes, call->args[0].cols);
    move_bytes(transfer, static_cast<std::byte *>(call->args[0].data) + begin,
               transfer.host + begin, end - begin);
    return 0;
}

int move_rows(const het_call *call) {
    const Transfer transfer = transfer_of(*call);
    for (std::size_t row = call->begin[0]; row < call->end[0]; ++row) {
        move_bytes(transfer,
                   static_cast<std::byte *>(call->args[0].data) + transfer.in_buffer.row_start(row),
                   transfer.host + transfer.in_host.row_start(row), transfer.in_buffer.extent[0]);
    }
    return 0;
}

int do_nothing(const het_call * /*call*/) { return 0; }

SharedKernel host_kernel(const char *name, het_native_fn function, std::uint32_t param_count) {
    static constexpr std::array params{
        het_param{sizeof(het_param), HET_ARG_BUFFER, "buffer", HET_U8, HET_UPDATE},
        het_param{sizeof(het_param), HET_ARG_SCALAR, "transfer", HET_OPAQUE, 0, sizeof(Transfer)}};
    return make_kernel(
        {.param_count = param_count, .name = name, .params = params.data(), .cpu = function});
}

/// The names are what traces show.
struct HostKernels {
    std::array<SharedKernel, 2> blocks{host_kernel("clEnqueueReadBuffer", move_blocks, 2),
                                       host_kernel("clEnqueueWriteBuffer", move_blocks, 2)};
    std::array<SharedKernel, 2> rows{host_kernel("clEnqueueReadBufferRect", move_rows, 2),
                                     host_kernel("clEnqueueWriteBufferRect", move_rows, 2)};
    SharedKernel use = host_kernel("clEnqueueMapBuffer", do_nothing, 1);
    SharedKernel marker = host_kernel("clEnqueueMarker", do_nothing, 0);
};

Job submit_on_host(const SharedKernel &kernel, std::size_t items, std::span<const het_arg> args,
                   const Ordering &ordering) {
    return per_process<Machine>().submit({.kernel = kernel.get(), .dims = 1, .range = {items}},
                                         args, ordering, Machine::Placement::host);
}

} // namespace

Job submit_transfer(const Memory &memory, const Transfer &transfer, const Ordering &ordering) {
    const Region &region = transfer.in_buffer;
    const bool reads = transfer.direction == Transfer::Direction::read;
    const het_use writing = region.has_gaps() ? HET_UPDATE : HET_WRITE;
    std::array args{memory.view(region, reads ? HET_READ : writing),
                    opaque_arg(&transfer, sizeof transfer)};
    if (reads && region.span() > block_bytes) {
        // Each part then comes back from a device as soon as the kernel has written it.
        check(het_buffer_acquire_async(args[0].value.buffer, &args[0].view, HET_READ, nullptr));
    }
    const auto &kernels = per_process<HostKernels>();
    const auto direction = static_cast<std::size_t>(transfer.direction);
    if (region.has_gaps() || transfer.in_host.has_gaps()) {
        return submit_on_host(kernels.rows.at(direction), region.rows(), args, ordering);
    }
    args[0].footprint.cols = {.dim = HET_X, .step = block_bytes};
    return submit_on_host(kernels.blocks.at(direction), ((region.span() - 1) / block_bytes) + 1,
                          args, ordering);
}

Job submit_host_use(const Memory &memory, const Region &region, het_use use,
                    const Ordering &ordering) {
    return submit_on_host(per_process<HostKernels>().use, 1, std::array{memory.view(region, use)},
                          ordering);
}

Job submit_marker(const Ordering &ordering) {
    return submit_on_host(per_process<HostKernels>().marker, 1, {}, ordering);
}

} // namespace het::icd
