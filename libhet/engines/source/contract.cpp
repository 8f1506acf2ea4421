// SPDX-License-Identifier: MIT
#include "engines/source/contract.hpp"

namespace het::core::source {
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

void cut_to_grids(const Slice &slice, unsigned dim,
                  const std::function<void(const Slice &)> &launch) {
    if (dim == slice.range.size()) {
        launch(slice);
        return;
    }
    const std::uint64_t limit = dim == 0 ? 0x7fffffff / slice.group[0] : 65535;
    for (std::uint64_t first = 0; first < slice.groups(dim); first += limit) {
        cut_to_grids(slice.cut(dim, first, first + limit), dim + 1, launch);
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

Contract contract_of(const SourceKernel &kernel) {
    Contract contract{kernel.name(), {}, kernel.signature().uses_groups};
    for (const Param &param : kernel.signature().params) {
        contract.slots.push_back({param.name, param.kind, param.size});
    }
    return contract;
}

void for_each_grid(const Slice &slice, const std::function<void(const Slice &)> &launch) {
    cut_to_grids(slice, 0, launch);
}

} // namespace het::core::source
