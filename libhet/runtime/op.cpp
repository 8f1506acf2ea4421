// SPDX-License-Identifier: MIT
#include "runtime/op.hpp"

#include "runtime/topology.hpp"

namespace het::core {

std::size_t Op::link() const {
    const auto direction = kind == upload ? policy::Direction::upload : policy::Direction::download;
    return peer != nullptr ? policy::peer_link : policy::link_kind(direction, storage->pinned());
}

bool Op::quick() const {
    constexpr std::uint64_t small_copy = 256U << 10U;
    if (kind == launch) {
        return std::ranges::all_of(
            mirrors, [](const Mirror *each) { return each == nullptr || each->allocated(); });
    }
    return peer == nullptr && mirror->allocated() && (mirror->pinned() || bytes() <= small_copy);
}

Launch Op::bind() {
    bindings.reserve(args.size());
    for (const Arg &arg : args) {
        Binding binding = arg.binding();
        if (arg.buffer) {
            binding.memory =
                mirrors.empty() ? &arg.buffer->storage.host() : &mirrors[bindings.size()]->memory();
        }
        bindings.push_back(binding);
    }
    return {job->request->kernel.get(), slice, bindings};
}

std::shared_ptr<Fence> Op::issue(DiscreteDevice &device) {
    if (kind == launch) {
        return device.launch(*program, bound = bind(), after);
    }
    if (peer != nullptr) {
        copy = {&mirror->memory(), &peer_mirror->memory(), rect};
        return device.copy_from(*peer->arena.device, copy, after);
    }
    copy = {&mirror->memory(), &storage->host(), rect, mirror->pinned()};
    return kind == upload ? device.upload(copy, after) : device.download(copy, after);
}

} // namespace het::core
