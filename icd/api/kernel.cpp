// SPDX-License-Identifier: MIT
#include "kernel.hpp"

#include "api/entry.hpp"
#include "device.hpp"
#include "queue.hpp"

#include <algorithm>

namespace het::icd {
namespace {

cl_kernel create_kernel(cl_program handle, const char *name) {
    Program &program = Program::of(handle);
    const auto functions = program.functions();
    require(name != nullptr, CL_INVALID_VALUE);
    const auto found = std::ranges::find(functions, std::string_view(name),
                                         [](const auto &known) { return known.outline.name; });
    require(found != functions.end(), CL_INVALID_KERNEL_NAME);
    return std::make_shared<Kernel>(program, found - functions.begin())->hand_out();
}

void create_all_kernels(cl_program handle, cl_uint capacity, cl_kernel *kernels, cl_uint *count) {
    Program &program = Program::of(handle);
    const auto total = static_cast<cl_uint>(program.functions().size());
    if (kernels != nullptr) {
        require(capacity >= total, CL_INVALID_VALUE);
        std::vector<std::shared_ptr<Kernel>> made(total);
        for (cl_uint index = 0; index < total; ++index) {
            made[index] = std::make_shared<Kernel>(program, index);
        }
        std::ranges::transform(made, kernels, &Kernel::hand_out);
    }
    if (count != nullptr) {
        *count = total;
    }
}

void set_kernel_arg(cl_kernel kernel, cl_uint index, std::size_t size, const void *value) {
    Kernel::of(kernel).set_arg(index, size, value);
}

Info kernel_info(cl_kernel handle, cl_kernel_info name) {
    const Kernel &kernel = Kernel::of(handle);
    switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
        return kernel.function.outline.name;
    case CL_KERNEL_NUM_ARGS:
        return kernel.function.outline.param_count;
    case CL_KERNEL_REFERENCE_COUNT:
        return kernel.references();
    case CL_KERNEL_CONTEXT:
        return kernel.program->context->handle();
    case CL_KERNEL_PROGRAM:
        return kernel.program->handle();
    case CL_KERNEL_ATTRIBUTES:
        return kernel.function.outline.attributes;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

Info work_group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name) {
    const Kernel &kernel = Kernel::of(handle);
    check_device(device != nullptr ? device : the_device());
    switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return max_group_items;
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return std::to_array(kernel.function.outline.required_group);
    case CL_KERNEL_LOCAL_MEM_SIZE:
        return kernel.local_bytes();
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return std::size_t{32}; // a warp, and a multiple of any CPU's vector
    case CL_KERNEL_PRIVATE_MEM_SIZE:
        return cl_ulong{0};
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

cl_kernel_arg_address_qualifier address_space_of(const het_program_param &param) {
    if (param.kind != HET_ARG_BUFFER) {
        return param.kind == HET_ARG_LOCAL ? CL_KERNEL_ARG_ADDRESS_LOCAL
                                           : CL_KERNEL_ARG_ADDRESS_PRIVATE;
    }
    return (param.qualifiers & HET_QUALIFIER_CONSTANT) != 0 ? CL_KERNEL_ARG_ADDRESS_CONSTANT
                                                            : CL_KERNEL_ARG_ADDRESS_GLOBAL;
}

cl_kernel_arg_type_qualifier qualifiers_of(const het_program_param &param) {
    static_assert(HET_QUALIFIER_CONST == CL_KERNEL_ARG_TYPE_CONST &&
                  HET_QUALIFIER_RESTRICT == CL_KERNEL_ARG_TYPE_RESTRICT &&
                  HET_QUALIFIER_VOLATILE == CL_KERNEL_ARG_TYPE_VOLATILE);
    const bool constant = (param.qualifiers & HET_QUALIFIER_CONSTANT) != 0;
    return (param.qualifiers & ~HET_QUALIFIER_CONSTANT) | (constant ? HET_QUALIFIER_CONST : 0);
}

Info kernel_arg_info(cl_kernel handle, cl_uint index, cl_kernel_arg_info name) {
    const het_program_param &param = Kernel::of(handle).param(index);
    switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return address_space_of(param);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
        return cl_kernel_arg_access_qualifier{CL_KERNEL_ARG_ACCESS_NONE};
    case CL_KERNEL_ARG_TYPE_NAME:
        return param.type_name;
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
        return qualifiers_of(param);
    case CL_KERNEL_ARG_NAME:
        return param.name;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

void enqueue_launch(cl_command_type type, cl_command_queue queue_handle, cl_kernel kernel_handle,
                    const WorkSize &size, const WaitList &list) {
    Queue &queue = Queue::of(queue_handle);
    const Kernel &kernel = Kernel::of(kernel_handle);
    require(kernel.program->context == queue.context, CL_INVALID_CONTEXT);
    queue.enqueue(kernel.launch(type, size), list);
}

void enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dims,
                   const std::size_t *offset, const std::size_t *global, const std::size_t *local,
                   cl_uint count, const cl_event *events, cl_event *event) {
    enqueue_launch(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, {dims, offset, global, local},
                   {count, events, event});
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *events,
                  cl_event *event) {
    const std::size_t one = 1;
    enqueue_launch(CL_COMMAND_TASK, queue, kernel, {1, nullptr, &one, &one},
                   {count, events, event});
}

} // namespace

void add_kernel_calls(cl_icd_dispatch &table) {
    table.clCreateKernel = entry<create_kernel>;
    table.clCreateKernelsInProgram = entry<create_all_kernels>;
    table.clRetainKernel = entry<Kernel::retain_handle>;
    table.clReleaseKernel = entry<Kernel::release_handle>;
    table.clSetKernelArg = entry<set_kernel_arg>;
    table.clGetKernelInfo = entry<kernel_info>;
    table.clGetKernelWorkGroupInfo = entry<work_group_info>;
    table.clGetKernelArgInfo = entry<kernel_arg_info>;
    table.clEnqueueNDRangeKernel = entry<enqueue_range>;
    table.clEnqueueTask = entry<enqueue_task>;
}

} // namespace het::icd
