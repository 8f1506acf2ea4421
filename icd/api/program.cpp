// SPDX-License-Identifier: MIT
#include "program.hpp"

#include "api/entry.hpp"
#include "device.hpp"

#include <algorithm>
#include <sstream>

namespace het::icd {
namespace {

using BuildCallback = void(CL_CALLBACK *)(cl_program, void *);

void check_devices(cl_uint count, const cl_device_id *devices) {
    require((count != 0) == (devices != nullptr), CL_INVALID_VALUE);
    std::for_each_n(devices, count, check_device);
}

cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
                              const std::size_t *lengths) {
    Context &owner = Context::of(context);
    require(count != 0 && strings != nullptr, CL_INVALID_VALUE);
    std::string source;
    for (cl_uint index = 0; index < count; ++index) {
        require(strings[index] != nullptr, CL_INVALID_VALUE);
        const bool counted = lengths != nullptr && lengths[index] != 0;
        source.append(strings[index], counted ? lengths[index] : std::strlen(strings[index]));
    }
    std::erase(source, '\0'); // many programs count a string's terminator
    return std::make_shared<Program>(owner, std::move(source), Binary())->hand_out();
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const std::size_t *lengths, const unsigned char **binaries,
                              cl_int *statuses) {
    Context &owner = Context::of(context);
    check_devices(count, devices);
    require(count != 0 && lengths != nullptr && binaries != nullptr, CL_INVALID_VALUE);
    Binary binary;
    cl_int worst = CL_SUCCESS;
    for (cl_uint index = 0; index < count; ++index) {
        cl_int status = CL_INVALID_VALUE;
        if (lengths[index] != 0 && binaries[index] != nullptr) {
            auto read =
                Binary::decode({reinterpret_cast<const char *>(binaries[index]), lengths[index]});
            status = read ? CL_SUCCESS : CL_INVALID_BINARY;
            binary = std::move(read).value_or(Binary());
        }
        if (statuses != nullptr) {
            statuses[index] = status;
        }
        worst = std::min(worst, status);
    }
    require(worst == CL_SUCCESS, worst);
    return std::make_shared<Program>(owner, std::nullopt, std::move(binary))->hand_out();
}

cl_program create_with_built_in_kernels(cl_context context, cl_uint count,
                                        const cl_device_id *devices, const char * /*names*/) {
    Context::of(context);
    check_devices(count, devices);
    throw Error{CL_INVALID_VALUE}; // there are none
}

/// Calls the program's callback after `step`, unless that was refused before it began.
void run_step(cl_program program, BuildCallback notify, void *user, const auto &step) {
    const auto call_back = [=] {
        if (notify != nullptr) {
            per_process<DeferredCalls>().add([=] { notify(program, user); });
        }
    };
    require(notify != nullptr || user == nullptr, CL_INVALID_VALUE);
    try {
        step();
    } catch (const Error &error) {
        if (error.code != CL_INVALID_OPERATION) {
            call_back();
        }
        throw;
    }
    call_back();
}

std::string text_or_empty(const char *text) { return text != nullptr ? text : ""; }

void build_program(cl_program handle, cl_uint count, const cl_device_id *devices,
                   const char *options, BuildCallback notify, void *user) {
    Program &program = Program::of(handle);
    check_devices(count, devices);
    run_step(handle, notify, user, [&] { program.build(text_or_empty(options)); });
}

void compile_program(cl_program handle, cl_uint count, const cl_device_id *devices,
                     const char *options, cl_uint header_count, const cl_program *header_programs,
                     const char **names, BuildCallback notify, void *user) {
    Program &program = Program::of(handle);
    check_devices(count, devices);
    require((header_count != 0) == (header_programs != nullptr) &&
                (header_count != 0) == (names != nullptr),
            CL_INVALID_VALUE);
    std::vector<std::shared_ptr<Program>> kept;
    std::vector<het_header> headers;
    for (cl_uint index = 0; index < header_count; ++index) {
        const auto &text = kept.emplace_back(Program::of(header_programs[index]).share())->source;
        if (!text || names[index] == nullptr) {
            throw Error{CL_INVALID_VALUE};
        }
        headers.push_back({names[index], text->c_str()});
    }
    run_step(handle, notify, user, [&] { program.compile(text_or_empty(options), headers); });
}

/// Checks the options. Those for arithmetic only give permissions, which het doesn't use here.
bool asks_for_library(const std::string &options) {
    static constexpr std::array<std::string_view, 7> permissions{
        "-enable-link-options", "-cl-denorms-are-zero",          "-cl-no-signed-zeros",
        "-cl-no-signed-zeroes", "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
        "-cl-fast-relaxed-math"};
    bool library = false;
    std::istringstream words(options);
    for (std::string word; words >> word;) {
        library = library || word == "-create-library";
        require(word == "-create-library" || std::ranges::count(permissions, word) != 0,
                CL_INVALID_LINKER_OPTIONS);
    }
    require(library || options.find(permissions[0]) == std::string::npos,
            CL_INVALID_LINKER_OPTIONS);
    return library;
}

std::string texts_of(cl_uint count, const cl_program *programs) {
    require(count != 0 && programs != nullptr, CL_INVALID_VALUE);
    std::string texts;
    for (cl_program handle : std::span(programs, count)) {
        const Program &input = Program::of(handle);
        require(input.status() != CL_BUILD_IN_PROGRESS &&
                    (input.binary().type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                     input.binary().type == CL_PROGRAM_BINARY_TYPE_LIBRARY),
                CL_INVALID_OPERATION);
        texts += input.binary().text;
    }
    return texts;
}

/// A link that fails returns both an error and a program, which has the log.
cl_program link_program(cl_context context, cl_uint count, const cl_device_id *devices,
                        const char *given, cl_uint input_count, const cl_program *inputs,
                        BuildCallback notify, void *user, cl_int *error) {
    cl_program result = nullptr;
    const cl_int code = guarded([&] {
        Context &owner = Context::of(context);
        check_devices(count, devices);
        require(notify != nullptr || user == nullptr, CL_INVALID_VALUE);
        const std::string texts = texts_of(input_count, inputs);
        const std::string options = text_or_empty(given);
        const bool as_library = asks_for_library(options);
        const auto program = std::make_shared<Program>(owner, std::nullopt, Binary());
        result = program->hand_out();
        run_step(result, notify, user, [&] { program->link(options, texts, as_library); });
    });
    if (error != nullptr) {
        *error = code;
    }
    return result;
}

Info program_info(Program &program, cl_program_info name) {
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return program.references();
    case CL_PROGRAM_CONTEXT:
        return program.context->handle();
    case CL_PROGRAM_NUM_DEVICES:
        return cl_uint{1};
    case CL_PROGRAM_DEVICES:
        return the_device();
    case CL_PROGRAM_SOURCE:
        return program.source.value_or("");
    case CL_PROGRAM_BINARY_SIZES:
        return program.binary().encode().size();
    case CL_PROGRAM_NUM_KERNELS:
        return program.functions().size();
    case CL_PROGRAM_KERNEL_NAMES: {
        std::string names;
        for (const KernelFunction &function : program.functions()) {
            names.append(names.empty() ? "" : ";").append(function.outline.name);
        }
        return names;
    }
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

/// For CL_PROGRAM_BINARIES, `value` holds the address to write to.
void get_program_info(cl_program handle, cl_program_info name, std::size_t capacity, void *value,
                      std::size_t *size) {
    Program &program = Program::of(handle);
    if (name != CL_PROGRAM_BINARIES) {
        program_info(program, name).store(capacity, value, size);
        return;
    }
    Info(value).store(capacity, nullptr, size);
    require(value == nullptr || capacity >= sizeof(char *), CL_INVALID_VALUE);
    if (char *const target = value != nullptr ? *static_cast<char **>(value) : nullptr) {
        std::ranges::copy(program.binary().encode(), target);
    }
}

Info build_info(cl_program handle, cl_device_id device, cl_program_build_info name) {
    const Program &program = Program::of(handle);
    check_device(device);
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return program.status();
    case CL_PROGRAM_BUILD_OPTIONS:
        return program.options();
    case CL_PROGRAM_BUILD_LOG:
        return program.log();
    case CL_PROGRAM_BINARY_TYPE:
        return program.binary().type;
    default:
        throw Error{CL_INVALID_VALUE};
    }
}

} // namespace

void add_program_calls(cl_icd_dispatch &table) {
    table.clCreateProgramWithSource = entry<create_with_source>;
    table.clCreateProgramWithBinary = entry<create_with_binary>;
    table.clCreateProgramWithBuiltInKernels = entry<create_with_built_in_kernels>;
    table.clRetainProgram = entry<Program::retain_handle>;
    table.clReleaseProgram = entry<Program::release_handle>;
    table.clBuildProgram = entry<build_program>;
    table.clCompileProgram = entry<compile_program>;
    table.clLinkProgram = link_program;
    table.clGetProgramInfo = entry<get_program_info>;
    table.clGetProgramBuildInfo = entry<build_info>;
}

} // namespace het::icd
