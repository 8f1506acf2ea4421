// SPDX-License-Identifier: MIT
#include "base/paths.hpp"

#include "base/error.hpp"
#include "base/section.hpp"

#include <dlfcn.h>

#include <cstdlib>

namespace het::core {
namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char *name) {
    const char *value = secure_getenv(name);
    return value != nullptr ? value : "";
}

fs::path xdg_dir(const char *variable, const char *below_home) {
    if (const auto base = from_environment(variable); base.is_absolute()) {
        return base / "het";
    }
    const auto home = from_environment("HOME");
    return home.empty() ? home : home / below_home / "het";
}

fs::path own_folder() {
    Dl_info info{};
    dladdr(reinterpret_cast<const void *>(&own_folder), &info);
    std::error_code ignored;
    return fs::canonical(info.dli_fname, ignored).parent_path();
}

// Found at load time, before the program can leave the folder that a relative path starts from.
const fs::path library_folder = own_folder();

} // namespace

fs::path state_dir() {
    const auto chosen = from_environment("HET_STATE_DIR");
    return chosen.empty() ? xdg_dir("XDG_STATE_HOME", ".local/state") : chosen;
}

fs::path cache_dir() {
    const auto chosen = from_environment("HET_STATE_DIR");
    return chosen.empty() ? xdg_dir("XDG_CACHE_HOME", ".cache") : chosen / "cache";
}

fs::path energy_file() {
    for (const auto &folder : {xdg_dir("XDG_CONFIG_HOME", ".config"), fs::path("/etc/het")}) {
        if (std::error_code ignored; !folder.empty() && exists(folder / "energy.toml", ignored)) {
            return folder / "energy.toml";
        }
    }
    return {};
}

fs::path plugin_dir() { return library_folder / "het"; }

void *plugin_symbol(std::string_view name, const char *symbol) {
    const Section section(Section::library);
    const fs::path file = plugin_dir() / fmt::format("het-{}.so", name);
    void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *address = library != nullptr ? dlsym(library, symbol) : nullptr;
    if (address == nullptr) {
        throw Error(ELIBACC, "{}", dlerror());
    }
    return address;
}

} // namespace het::core
