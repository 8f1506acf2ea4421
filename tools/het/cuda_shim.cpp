// SPDX-License-Identifier: MIT
#include "cuda_shim.hpp"

#include "base/descriptor.hpp"
#include "base/paths.hpp"
#include "library_path.hpp"
#include "sharing/program.hpp"

#include <dlfcn.h>
#include <het/het.h>
#include <link.h>

namespace het::cli {
namespace {

namespace board = core::board;
namespace fs = std::filesystem;

/// The libcuda.so.1 that the program would load, unless there is none or it is the shim already.
std::optional<fs::path> find_driver() {
    void *const library = dlopen("libcuda.so.1", RTLD_LAZY);
    const link_map *loaded = nullptr;
    if (library == nullptr || dlsym(library, "het_shim_bypass") != nullptr ||
        dlinfo(library, RTLD_DI_LINKMAP, static_cast<void *>(&loaded)) != 0) {
        return std::nullopt;
    }
    // The link isn't followed, so that it still leads to the driver after an upgrade.
    return fs::absolute(loaded->l_name);
}

void link(const fs::path &target, const fs::path &name) {
    if (symlink(target.c_str(), name.c_str()) != 0 && errno != EEXIST) {
        throw core::file_error("make", name);
    }
}

} // namespace

void put_shim_first() {
    const auto driver = find_driver();
    if (!driver) {
        return;
    }
    const fs::path shim =
        board::shim_beside(board::library_of(reinterpret_cast<void *>(&het_version)));
    const core::Descriptor readable(shim, O_RDONLY);
    if (core::cache_dir().empty()) {
        throw core::Error(ENOENT, "it needs a folder of its own; set HOME or HET_STATE_DIR");
    }
    // If the folder is ever deleted, programs simply find the driver itself.
    const std::size_t hash = std::hash<std::string>()(shim.native() + '\n' + driver->native());
    const fs::path folder = fs::absolute(core::cache_dir()) / "shim" / fmt::format("{:016x}", hash);
    std::error_code reported_by_link;
    fs::create_directories(folder, reported_by_link);
    link(*driver, folder / board::real_cuda_name);
    link(shim, folder / "libcuda.so.1");
    link(shim, folder / "libcuda.so");
    prepend_library_path(folder, "set HET_STATE_DIR to a folder");
}

} // namespace het::cli
