// SPDX-License-Identifier: MIT
#include "engines/cuda/source/nvrtc.hpp"

#include "base/error.hpp"
#include "base/handle.hpp"
#include "source/archive.hpp"
#include "source/cache.hpp"

#include <nvrtc.h>

#include <algorithm>

namespace het::core::cuda {
namespace {

void check_nvrtc(nvrtcResult result) {
    if (result != NVRTC_SUCCESS) {
        throw Error(result == NVRTC_ERROR_OUT_OF_MEMORY ? ENOMEM : EIO, "NVRTC: {}",
                    nvrtcGetErrorString(result));
    }
}

void destroy(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

std::string output_of(nvrtcProgram program, auto get_size, auto get) {
    std::size_t size = 0;
    check_nvrtc(get_size(program, &size));
    std::string output(size, '\0');
    check_nvrtc(get(program, output.data()));
    return output;
}

Cubin compile(const CompilationUnit &unit, const std::vector<std::string> &options) {
    nvrtcProgram program = nullptr;
    check_nvrtc(nvrtcCreateProgram(&program, unit.text.c_str(), "het", 0, nullptr, nullptr));
    const Owned<nvrtcProgram, destroy> owner(program);
    check_nvrtc(nvrtcAddNameExpression(program, unit.entry.c_str()));

    std::vector<const char *> words;
    words.reserve(options.size());
    for (const std::string &option : options) {
        words.push_back(option.c_str());
    }
    const auto result = nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());
    if (result != NVRTC_SUCCESS && result != NVRTC_ERROR_OUT_OF_MEMORY) {
        std::string log = output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
        log.resize(log.find_last_not_of(std::string("\n\0", 2)) + 1);
        throw Error(ENOEXEC, "kernel '{}' doesn't compile for CUDA ({}):\n{}", unit.kernel,
                    nvrtcGetErrorString(result), log);
    }
    check_nvrtc(result);
    const char *symbol = nullptr;
    check_nvrtc(nvrtcGetLoweredName(program, unit.entry.c_str(), &symbol));
    std::size_t size = 0;
    check_nvrtc(nvrtcGetCUBINSize(program, &size));
    return {symbol, size != 0 ? output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                              : output_of(program, nvrtcGetPTXSize, nvrtcGetPTX)};
}

/// For a GPU that NVRTC doesn't know, the driver compiles the PTX of the nearest older one.
std::string target_for(int architecture) {
    int count = 0;
    check_nvrtc(nvrtcGetNumSupportedArchs(&count));
    std::vector<int> known(static_cast<std::size_t>(count));
    check_nvrtc(nvrtcGetSupportedArchs(known.data()));
    const auto newer = std::ranges::upper_bound(known, architecture);
    if (newer == known.begin()) {
        throw Error(ENOTSUP, "this NVRTC compiles for sm_{} and later, and the GPU is sm_{}",
                    known.at(0), architecture);
    }
    return fmt::format("{}_{}", newer[-1] == architecture ? "sm" : "compute", newer[-1]);
}

} // namespace

Cubin compile_unit(const CompilationUnit &unit, int architecture,
                   const std::filesystem::path &cache_dir) {
    std::vector<std::string> options = unit.options;
    options.push_back("--gpu-architecture=" + target_for(architecture));
    options.emplace_back("--disable-warnings");

    int major = 0;
    int minor = 0;
    check_nvrtc(nvrtcVersion(&major, &minor));
    std::string key = fmt::format("NVRTC {}.{}\n{}\n", major, minor, unit.entry);
    for (const std::string &option : options) {
        key += option + ' ';
    }
    key += '\n' + unit.text;
    const source::Cache cache = source::Cache::in(cache_dir);
    if (const auto bytes = cache.load(key)) {
        return source::decode<Cubin>(*bytes);
    }
    Cubin cubin = compile(unit, options);
    cache.store(key, source::encode(cubin));
    return cubin;
}

} // namespace het::core::cuda
