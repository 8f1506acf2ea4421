// SPDX-License-Identifier: MIT
#include "base/save.hpp"

#include "base/error.hpp"
#include "base/handle.hpp"

#include <unistd.h>

namespace het::core {

void save_file(const std::filesystem::path &path, const std::function<void(std::FILE *)> &write) {
    namespace fs = std::filesystem;
    // A link, a device or a pipe is written through.
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(path, ignored);
    const bool replace = !exists(status) || is_regular_file(status);
    const std::string written =
        replace ? fmt::format("{}.{}.part", path.string(), gettid()) : path.string();
    try {
        const Owned<std::FILE *, std::fclose> file(std::fopen(written.c_str(), "we"));
        if (file) {
            write(file.get());
        }
        if (!file || std::fflush(file.get()) != 0 || std::ferror(file.get()) != 0 ||
            (replace && std::rename(written.c_str(), path.c_str()) != 0)) {
            throw std::system_error(errno, std::generic_category());
        }
    } catch (const std::system_error &error) {
        if (replace) {
            fs::remove(written, ignored);
        }
        throw Error(error.code().value(), "can't write {}: {}", path.string(),
                    error.code().message());
    }
}

void save_text(const std::filesystem::path &path, std::string_view text) {
    save_file(path, [&](std::FILE *file) { std::fwrite(text.data(), 1, text.size(), file); });
}

} // namespace het::core
