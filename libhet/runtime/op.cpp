// SPDX-License-Identifier: MIT
#include "runtime/op.hpp"

namespace het::core {

bool Op::quick() const {
    constexpr std::uint64_t small_copy = 256U << 10U;
    if (kind == launch) {
        return std::ranges::all_of(
            mirrors, [](const Mirror *each) { return each == nullptr || each->allocated(); });
    }
    return mirror->allocated() && (mirror->pinned() || bytes() <= small_copy);
}

Launch Op::bind() {
    const Request &request = *job->request;
    bindings.reserve(request.args.size());
    for (const Arg &arg : request.args) {
        Binding binding{.view = arg.view, .use = arg.use};
        if (arg.buffer) {
            binding.memory =
                mirrors.empty() ? &arg.buffer->storage.host() : &mirrors[bindings.size()]->memory();
        } else if (arg.kind == HET_ARG_SCALAR) {
            binding.value = reinterpret_cast<const std::byte *>(arg.value.data());
            binding.size = arg.value.size();
        } else {
            binding.size = arg.local_bytes;
        }
        bindings.push_back(binding);
    }
    return {request.kernel.get(), slice, bindings};
}

std::shared_ptr<Fence> Op::issue(DiscreteDevice &device) {
    if (kind == launch) {
        return device.launch(*program, bound = bind(), after);
    }
    copy = {&mirror->memory(), &storage->host(), rect, mirror->pinned()};
    return kind == upload ? device.upload(copy, after) : device.download(copy, after);
}

} // namespace het::core
