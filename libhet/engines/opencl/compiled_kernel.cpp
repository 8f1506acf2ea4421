// SPDX-License-Identifier: MIT
#include "engines/opencl/compiled_kernel.hpp"

#include "engines/source/words.hpp"

namespace het::core::opencl {
namespace {

void set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void *value) {
    check(clSetKernelArg(kernel, index, size, value), "passing an argument");
}

void set_number(cl_kernel kernel, cl_uint index, cl_ulong number) {
    set_argument(kernel, index, sizeof number, &number);
}

void set_buffer(cl_kernel kernel, cl_uint index, cl_mem buffer) {
    set_argument(kernel, index, sizeof(cl_mem), static_cast<const void *>(&buffer));
}

/// Compilers name the source after a temporary file of their own.
std::string without_file_names(std::string log) {
    for (const std::string_view ending : {".cl:", "<kernel>:"}) {
        for (auto at = log.find(ending); at != std::string::npos; at = log.find(ending, at)) {
            const auto start = log.find_last_of(" \n", at) + 1;
            log.replace(start, at + ending.size() - start, "source:");
            at = start;
        }
    }
    return log;
}

} // namespace

CompiledKernel::CompiledKernel(const Context &context, const Kernel &kernel, const Extent &group)
    : OpenClProgram(context), group_(group), contract_(source::contract_of(*kernel.opencl)) {
    const bool in_place = contract_.in_host_memory = context.properties().in_place;
    for (std::size_t index = 0; index < contract_.slots.size(); ++index) {
        const Param &param = kernel.opencl->signature().params[index];
        contract_.slots[index].alignment =
            in_place && param.points_to_vectors ? 1 : param.alignment;
    }
    build(kernel.opencl->device_source(in_place));
    kernel_ = create<KernelHandle>("finding the kernel", clCreateKernel, program_.get(),
                                   source::device_entry);
    read_limits();
    warm_up();
}

void CompiledKernel::build(const std::string &text) {
    const Properties &properties = context().properties();
    const char *characters = text.c_str();
    program_ = create<ProgramHandle>("loading the source", clCreateProgramWithSource,
                                     context().handle(), 1, &characters, nullptr);
    // Clang counts warnings on standard error, hence -w.
    std::string options = "-cl-std=CL1.2 -w";
    if ((properties.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    const cl_int result =
        clBuildProgram(program_.get(), 1, &properties.id, options.c_str(), nullptr, nullptr);
    if (result == CL_BUILD_PROGRAM_FAILURE || result == CL_INVALID_BINARY) {
        throw Error(ENOEXEC, "kernel '{}' doesn't compile:\n{}", contract_.kernel,
                    without_file_names(query<std::string>(clGetProgramBuildInfo, program_.get(),
                                                          properties.id, CL_PROGRAM_BUILD_LOG)));
    }
    check(result, "compiling");
}

void CompiledKernel::read_limits() {
    const Properties &properties = context().properties();
    const auto most = properties.get<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    if (volume(group_) > most) {
        throw Error(EINVAL, "kernel '{}' has work-groups of {}; the device allows {}",
                    contract_.kernel, volume(group_), most);
    }
    const auto total = properties.get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    const auto used = query<cl_ulong>(clGetKernelWorkGroupInfo, kernel_.get(), properties.id,
                                      CL_KERNEL_LOCAL_MEM_SIZE);
    if (used > total) {
        throw Error(ENOEXEC, "kernel '{}' declares {} bytes of local memory; the device has {}",
                    contract_.kernel, used, total);
    }
    contract_.local_bytes = total - used;
}

/// PoCL generates code at the first launch of each group size, and does so twice if that launch is
/// narrower than 65,536 work-items and a later one isn't. So launch a wide, empty slice.
void CompiledKernel::warm_up() {
    std::size_t largest = 0;
    for (const auto &slot : contract_.slots) {
        largest = std::max(largest, slot.size);
    }
    const std::vector<std::byte> zeros(largest);
    std::vector<Binding> args;
    args.reserve(contract_.slots.size());
    for (const auto &slot : contract_.slots) {
        args.push_back({.value = zeros.data(), .size = slot.size});
    }
    bind(args);
    Command command(context().blocking_queue());
    dispatch({}, {ceil_div(65536, group_[0]), 1, 1}, command);
    command.finish();
}

void CompiledKernel::enqueue(const Launch &launch, Command &command) {
    contract_.check(launch);
    bind(launch.args);
    source::for_each_grid(launch.slice, [&](const Slice &part) {
        SliceArguments words{};
        source::write_slice(part, words);
        words.back() = part.dims;
        dispatch(words, {part.groups(0), part.groups(1), part.groups(2)}, command);
    });
}

void CompiledKernel::bind(std::span<const Binding> args) {
    cl_kernel kernel = kernel_.get();
    cl_uint index = std::tuple_size_v<SliceArguments>;
    for (std::size_t i = 0; i < args.size(); ++i) {
        const Binding &arg = args[i];
        if (contract_.slots[i].kind == HET_ARG_SCALAR) {
            set_argument(kernel, index++, arg.size, arg.value);
        } else if (contract_.slots[i].kind == HET_ARG_LOCAL) {
            set_argument(kernel, index++, source::Contract::local_size(arg), nullptr);
        } else if (context().properties().in_place) {
            set_number(kernel, index++,
                       arg.memory ? reinterpret_cast<std::uintptr_t>(arg.data<void>()) : 0);
        } else {
            set_buffer(kernel, index++, arg.memory ? Buffer::of(*arg.memory) : nullptr);
            set_number(kernel, index++, arg.memory ? arg.memory->offset_of(arg.view) : 0);
        }
    }
}

void CompiledKernel::dispatch(const SliceArguments &slice, const Extent &groups, Command &command) {
    for (cl_uint i = 0; i < slice.size(); ++i) {
        set_number(kernel_.get(), i, slice.at(i));
    }
    const Extent items{groups[0] * group_[0], groups[1] * group_[1], groups[2] * group_[2]};
    command.add("launching a kernel", clEnqueueNDRangeKernel, kernel_.get(), 3, nullptr,
                items.data(), group_.data());
}

} // namespace het::core::opencl
