// SPDX-License-Identifier: MIT
#include "log.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace het::schedd {
namespace {

/// $JOURNAL_STREAM is inherited through redirections, so it counts only if it names this stream.
bool logs_to_journal() {
    const char *stream = std::getenv("JOURNAL_STREAM");
    struct stat info{};
    return stream != nullptr && fstat(STDERR_FILENO, &info) == 0 &&
           fmt::format("{}:{}", info.st_dev, info.st_ino) == stream;
}

} // namespace

void log(Level level, std::string_view message) {
    const auto line = logs_to_journal() ? fmt::format("<{}>{}\n", static_cast<int>(level), message)
                                        : fmt::format("het-schedd: {}\n", message);
    std::fputs(line.c_str(), stderr);
}

} // namespace het::schedd
