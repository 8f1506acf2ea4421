// SPDX-License-Identifier: MIT
#include "opencl_c/contract.hpp"

namespace het::core::opencl_c {
namespace {

void check_argument(const Contract &contract, const Contract::Slot &slot, const Binding &arg) {
    const auto fail = [&](const std::string &why) {
        throw Error(EINVAL, "argument '{}' of kernel '{}' {}", slot.name, contract.kernel, why);
    };
    if ((slot.kind == HET_ARG_BUFFER) != (arg.memory != nullptr) ||
        (slot.kind == HET_ARG_SCALAR) != (arg.memory == nullptr && arg.value != nullptr)) {
        fail("is of another kind in the source");
    }
    if (slot.kind == HET_ARG_SCALAR && arg.size != slot.size) {
        fail(fmt::format("has {} bytes, but the source takes {}", arg.size, slot.size));
    }
    if (arg.memory && (contract.in_host_memory ? reinterpret_cast<std::uintptr_t>(arg.data<void>())
                                               : arg.memory->offset_of(arg.view)) %
                              slot.alignment !=
                          0) {
        fail(fmt::format("points to vectors or structs, so on this device its view must start at a "
                         "multiple of {} bytes",
                         slot.alignment));
    }
}

} // namespace

void Contract::check(const Launch &launch) const {
    if (launch.args.size() != slots.size()) {
        throw Error(EINVAL, "kernel '{}' has {} arguments, but its source takes {}", kernel,
                    launch.args.size(), slots.size());
    }
    std::size_t local = 0;
    for (std::size_t i = 0; i < slots.size(); ++i) {
        check_argument(*this, slots[i], launch.args[i]);
        local += slots[i].kind == HET_ARG_LOCAL ? local_size(launch.args[i]) : 0;
    }
    if (local > local_bytes) {
        throw Error(EINVAL, "kernel '{}' is given {} bytes of local memory; the device has {} left",
                    kernel, local, local_bytes);
    }
    for (unsigned dim = 0; whole_groups && dim < launch.slice.dims; ++dim) {
        if (launch.slice.range[dim] % launch.slice.group[dim] != 0) {
            throw Error(EINVAL, "kernel '{}' uses its work-groups, but {} doesn't divide {}",
                        kernel, launch.slice.group[dim], launch.slice.range[dim]);
        }
    }
}

Contract contract_of(const Entry &entry, const Extent &group) {
    const Extent &required = entry.required_group;
    if (volume(required) != 0 && required != group) {
        throw Error(EINVAL, "kernel '{}' requires work-groups of {}x{}x{}", entry.name, required[0],
                    required[1], required[2]);
    }
    Contract contract{entry.name, {}, entry.uses_groups};
    for (const Parameter &parameter : entry.parameters) {
        const TypeName &type = parameter.type;
        contract.slots.push_back({parameter.param.name, parameter.param.kind, parameter.param.size,
                                  type.lanes > 1 ? std::max<std::size_t>(type.size(), 1) : 1});
    }
    return contract;
}

} // namespace het::core::opencl_c
