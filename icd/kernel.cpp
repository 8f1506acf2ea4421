// SPDX-License-Identifier: MIT
#include "kernel.hpp"

#include "device.hpp"
#include "process.hpp"

#include <cstring>

namespace het::icd {
namespace {

/// All that a launch needs, should a user event hold it back.
struct Launch {
    Job operator()(const Ordering &ordering) {
        for (het_arg &arg : args) {
            if (arg.kind == HET_ARG_SCALAR) {
                arg = opaque_arg(&scalars[arg.value.u64], arg.size);
            }
        }
        args.push_back(opaque_arg(offset.data(), sizeof offset));
        return per_process<Machine>().submit(job, args, ordering, Machine::Placement::anywhere);
    }

    SharedKernel code;
    het_job job;
    std::string scalars;
    std::vector<het_arg> args; ///< until it is called, a scalar's value is its place in `scalars`
    std::array<std::uint64_t, 4> offset{};
};

het_arg scalar_at(std::uint32_t offset, std::uint32_t size) {
    return {.kind = HET_ARG_SCALAR, .size = size, .value = {.u64 = offset}};
}

} // namespace

Kernel::Kernel(Program &of_program, std::size_t index)
    : program(of_program.share()), function(of_program.attach(index)),
      args_(function.params.size()), scalars_(function.outline.scalar_bytes, '\0') {}

const het_program_param &Kernel::param(cl_uint index) const {
    require(index < args_.size(), CL_INVALID_ARG_INDEX);
    return function.params[index];
}

void Kernel::set_arg(cl_uint index, std::size_t size, const void *value) {
    const het_program_param &declared = param(index);
    Argument arg{.set = true};
    if (declared.kind == HET_ARG_LOCAL) {
        require(value == nullptr, CL_INVALID_ARG_VALUE);
        require(size != 0, CL_INVALID_ARG_SIZE);
        arg.local_bytes = std::min<std::size_t>(size, UINT32_MAX);
    } else if (declared.kind == HET_ARG_BUFFER) {
        require(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
        cl_mem handle = nullptr;
        if (value != nullptr) {
            std::memcpy(static_cast<void *>(&handle), value, size);
        }
        if (handle != nullptr) {
            Memory &memory = Memory::of(handle);
            require(memory.context == program->context, CL_INVALID_MEM_OBJECT);
            arg.memory = memory.share();
        }
    } else {
        require(value != nullptr, CL_INVALID_ARG_VALUE);
        require(size == declared.size, CL_INVALID_ARG_SIZE);
        std::memcpy(&scalars_[declared.offset], value, size);
    }
    args_[index] = std::move(arg);
}

cl_ulong Kernel::local_bytes() const {
    cl_ulong bytes = function.outline.local_bytes;
    for (const Argument &arg : args_) {
        bytes += arg.local_bytes;
    }
    return bytes;
}

het_job Kernel::job_of(const WorkSize &size) const {
    require(size.dims >= 1 && size.dims <= 3, CL_INVALID_WORK_DIMENSION);
    require(size.global != nullptr, CL_INVALID_GLOBAL_WORK_SIZE);
    het_job job{.kernel = function.code.get(), .dims = size.dims};
    std::array<std::uint64_t, 3> group{1, 1, 1};
    for (cl_uint dim = 0; dim < size.dims; ++dim) {
        const std::size_t items = job.range[dim] = size.global[dim];
        require(items != 0, CL_INVALID_GLOBAL_WORK_SIZE);
        require(size.offset == nullptr || size.offset[dim] <= SIZE_MAX - items,
                CL_INVALID_GLOBAL_OFFSET);
        if (size.local != nullptr) {
            group.at(dim) = job.group[dim] = size.local[dim];
            require(size.local[dim] != 0 && items % size.local[dim] == 0,
                    CL_INVALID_WORK_GROUP_SIZE);
            require(size.local[dim] <= max_group_size.at(dim), CL_INVALID_WORK_ITEM_SIZE);
        }
    }
    require(group[0] * group[1] * group[2] <= max_group_items, CL_INVALID_WORK_GROUP_SIZE);
    const auto required = std::to_array(function.outline.required_group);
    require(required[0] == 0 || (size.local != nullptr && group == required),
            CL_INVALID_WORK_GROUP_SIZE);
    return job;
}

Command Kernel::launch(cl_command_type type, const WorkSize &size) const {
    Launch launch{function.code, job_of(size), scalars_};
    if (size.offset != nullptr) {
        std::copy_n(size.offset, size.dims, launch.offset.begin());
    }
    Command command{type};
    const bool packs_scalars = (function.outline.flags & HET_PACKS_SCALARS) != 0;
    launch.args.reserve(args_.size() + 2);
    for (std::size_t index = 0; index < args_.size(); ++index) {
        const Argument &arg = args_[index];
        const het_program_param &declared = function.params[index];
        require(arg.set, CL_INVALID_KERNEL_ARGS);
        if (arg.memory) {
            std::shared_ptr<Memory> memory = arg.memory->lock();
            require(memory && memory->usable(), CL_INVALID_KERNEL_ARGS);
            launch.args.push_back(memory->view(memory->whole(), HET_USE_DEFAULT));
            command.memories.push_back(std::move(memory));
        } else if (declared.kind == HET_ARG_BUFFER) {
            launch.args.push_back(per_process<Machine>().null_pointer());
        } else if (declared.kind == HET_ARG_LOCAL) {
            launch.args.push_back({.struct_size = sizeof(het_arg),
                                   .kind = HET_ARG_LOCAL,
                                   .size = static_cast<std::uint32_t>(arg.local_bytes)});
        } else if (!packs_scalars) {
            launch.args.push_back(scalar_at(declared.offset, declared.size));
        }
    }
    if (packs_scalars) {
        launch.args.push_back(scalar_at(0, function.outline.scalar_bytes));
    }
    require(local_bytes() <= max_local_bytes, CL_OUT_OF_RESOURCES);
    if ((function.outline.flags & HET_MAY_PRINT) != 0) {
        command.host = HostAccess::of(stdout, 1, true); // keeps the kernels' output in order
    }
    command.submit_job = std::move(launch);
    return command;
}

} // namespace het::icd
