// SPDX-License-Identifier: MIT
#include "program.hpp"

#include "process.hpp"

namespace het::icd {
namespace {

SharedKernel make_code(const char *name, const char *text,
                       const std::shared_ptr<ContextCallback> &callback) {
    using Listener = std::shared_ptr<ContextCallback>;
    auto listener = std::make_unique<Listener>(callback);
    SharedKernel code = make_kernel(
        {.name = name,
         .opencl_source = text,
         .user = listener.get(),
         .release = [](void *user) { delete static_cast<Listener *>(user); },
         .warn = [](void *user,
                    const char *message) { (*static_cast<Listener *>(user))->tell(message); }});
    std::ignore = listener.release();
    return code;
}

} // namespace

void Program::run(const Step &step, const std::string &options, het_program_desc desc) {
    require(kernels_ == 0 && status_ != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION);
    const auto kept = share();
    status_ = CL_BUILD_IN_PROGRESS;
    options_ = options;
    functions_.clear();
    desc.struct_size = sizeof desc;
    desc.flags = step.result != CL_PROGRAM_BINARY_TYPE_EXECUTABLE ? HET_PROGRAM_PARTIAL : 0;
    het_program *made = nullptr;
    const int result = [&] {
        const Unlocked unlocked;
        return het_program_create(&desc, &made);
    }();
    built_.reset(made);
    log_ = result < 0 ? het_last_error() : "";
    status_ = result < 0 ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    if (result < 0) {
        binary_ = source ? Binary() : binary_;
        throw Error{result == -EINVAL ? step.invalid_options : step.failure};
    }
    binary_ = {step.result, het_program_text(made)};
    read_functions();
}

void Program::read_functions() {
    functions_.resize(check(het_program_get_kernel(built_.get(), 0, nullptr)));
    for (std::uint32_t kernel = 0; kernel < functions_.size(); ++kernel) {
        auto &[outline, params, code] = functions_[kernel];
        outline.struct_size = sizeof outline;
        check(het_program_get_kernel(built_.get(), kernel, &outline));
        params.resize(outline.param_count, {.struct_size = sizeof(het_program_param)});
        for (std::uint32_t index = 0; index < params.size(); ++index) {
            check(het_program_get_param(built_.get(), kernel, index, &params[index]));
        }
    }
}

void Program::build(const std::string &options) {
    require(source || binary_.type != CL_PROGRAM_BINARY_TYPE_NONE, CL_INVALID_OPERATION);
    run({CL_PROGRAM_BINARY_TYPE_EXECUTABLE, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE},
        options, {.source = (source ? *source : binary_.text).c_str(), .options = options.c_str()});
}

void Program::compile(const std::string &options, std::span<const het_header> headers) {
    if (!source) {
        throw Error{CL_INVALID_OPERATION};
    }
    run({CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_INVALID_COMPILER_OPTIONS,
         CL_COMPILE_PROGRAM_FAILURE},
        options,
        {.header_count = static_cast<std::uint32_t>(headers.size()),
         .source = source->c_str(),
         .options = options.c_str(),
         .headers = headers.data()});
}

void Program::link(const std::string &options, const std::string &texts, bool as_library) {
    const cl_program_binary_type result =
        as_library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    run({result, CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE}, options,
        {.source = texts.c_str()});
}

std::span<const KernelFunction> Program::functions() const {
    require(status_ == CL_BUILD_SUCCESS && binary_.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            CL_INVALID_PROGRAM_EXECUTABLE);
    return functions_;
}

const KernelFunction &Program::attach(std::size_t index) {
    KernelFunction &function = functions_.at(index);
    ++kernels_;
    if (!function.code) {
        try {
            SharedKernel code = [&] {
                const Unlocked unlocked;
                return make_code(function.outline.name, binary_.text.c_str(), context->callback);
            }();
            function.code = function.code ? function.code : std::move(code);
        } catch (...) {
            detach();
            throw;
        }
    }
    return function;
}

} // namespace het::icd
