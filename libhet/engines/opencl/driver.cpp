// SPDX-License-Identifier: MIT
#include "engines/opencl/driver.hpp"

#include <dlfcn.h>

#include <fstream>
#include <set>
#include <sstream>

namespace het::core::opencl {
namespace {

namespace fs = std::filesystem;

/// Calls clGetPlatformIDs or clGetDeviceIDs, whose way to say "none" is the error `none`.
template <class Id> std::vector<Id> list(cl_int none, auto function, auto... args) {
    cl_uint count = 0;
    const cl_int result = function(args..., 0, nullptr, &count);
    if (result == none || (result == CL_SUCCESS && count == 0)) {
        return {};
    }
    check(result, "listing devices");
    std::vector<Id> ids(count);
    check(function(args..., count, ids.data(), nullptr), "listing devices");
    return ids;
}

bool is_usable(cl_device_id id) {
    const auto language = query<std::string>(clGetDeviceInfo, id, CL_DEVICE_OPENCL_C_VERSION);
    return query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_AVAILABLE) == CL_TRUE &&
           query<cl_bool>(clGetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE) == CL_TRUE &&
           language >= "OpenCL C 1.2";
}

std::string variable_or(const char *name, const char *otherwise) {
    const char *const value = secure_getenv(name);
    return value != nullptr && *value != 0 ? value : otherwise;
}

std::string library_in(const fs::path &icd_file) {
    std::string line;
    std::getline(std::ifstream(icd_file), line);
    return line.substr(0, line.find_last_not_of(" \r") + 1);
}

/// `chosen` is a folder, one ICD file or one library. `folder` is the usual one.
void add_drivers(std::vector<std::string> &drivers, const fs::path &chosen,
                 const fs::path &folder) {
    std::error_code missing;
    if (chosen.extension() == ".icd") {
        drivers.push_back(library_in(exists(folder / chosen, missing) ? folder / chosen : chosen));
    } else if (chosen != folder && !is_directory(chosen, missing)) {
        drivers.push_back(chosen);
    }
    for (const fs::path &file : std::set<fs::path>(fs::directory_iterator(chosen, missing), {})) {
        if (file.extension() == ".icd" && std::ranges::count(drivers, library_in(file)) == 0) {
            drivers.push_back(library_in(file));
        }
    }
    std::erase(drivers, "");
}

/// het's own platform would hand each job back to het.
bool is_our_own(const std::string &driver) {
    return fs::path(driver).filename() == "libhet-icd.so";
}

} // namespace

std::vector<std::string> installed_drivers() {
    std::vector<std::string> drivers;
    std::istringstream named(variable_or("OCL_ICD_FILENAMES", ""));
    for (std::string library; std::getline(named, library, ':');) {
        drivers.push_back(library);
    }
    const fs::path folder = variable_or("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
    add_drivers(drivers, variable_or("OCL_ICD_VENDORS", folder.c_str()), folder);
    // That choice is meant for the program, whose work het passes on to the machine's drivers.
    if (drivers.size() == 1 && is_our_own(drivers[0])) {
        add_drivers(drivers, folder, folder);
    }
    std::erase_if(drivers, is_our_own);
    return drivers;
}

std::vector<cl_device_id> devices_of(const std::string &driver) {
    void *const library = dlopen(driver.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) {
        throw Error(ELIBACC, "{}", dlerror());
    }
    const auto find =
        reinterpret_cast<void *(*)(const char *)>(dlsym(library, "clGetExtensionFunctionAddress"));
    void *const platforms = find != nullptr ? find("clIcdGetPlatformIDsKHR") : nullptr;
    if (platforms == nullptr) {
        throw Error(ELIBBAD, "{} is no OpenCL driver", driver);
    }
    std::vector<cl_device_id> devices;
    for (cl_platform_id platform : list<cl_platform_id>(
             CL_PLATFORM_NOT_FOUND_KHR, reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(platforms))) {
        std::ranges::copy_if(list<cl_device_id>(CL_DEVICE_NOT_FOUND,
                                                functions_of(platform).clGetDeviceIDs, platform,
                                                CL_DEVICE_TYPE_ALL),
                             std::back_inserter(devices), is_usable);
    }
    return devices;
}

} // namespace het::core::opencl
