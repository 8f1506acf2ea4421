// SPDX-License-Identifier: MIT
#include "sharing/program.hpp"

#include "base/text.hpp"

#include <dlfcn.h>

#include <charconv>
#include <cstdlib>

namespace het::core::board {

std::vector<ProgramScope> program_scopes() {
    const char *const value = secure_getenv(program_variable);
    std::string_view text = value != nullptr ? value : "";
    const auto take_number = [&] {
        std::uint64_t number = 0;
        const char *const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
        text.remove_prefix(end - text.data());
        return number;
    };
    const auto take = [&](char separator) {
        const bool found = text.starts_with(separator);
        text.remove_prefix(found ? 1 : 0);
        return found;
    };
    std::vector<ProgramScope> scopes;
    for (std::uint64_t id = take_number(); id != 0; id = take(',') ? take_number() : 0) {
        scopes.push_back({id, take(':') ? std::optional(take_number()) : std::nullopt});
    }
    return scopes;
}

std::string to_text(const std::vector<ProgramScope> &scopes) {
    std::string text;
    for (const auto &[id, gpu_memory] : scopes) {
        append_item(
            text, std::to_string(id) + (gpu_memory ? ":" + std::to_string(*gpu_memory) : ""), ",");
    }
    return text;
}

std::filesystem::path library_of(const void *function) {
    Dl_info found{};
    dladdr(function, &found);
    return std::filesystem::canonical(found.dli_fname);
}

} // namespace het::core::board
