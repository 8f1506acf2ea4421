// SPDX-License-Identifier: MIT
#include "program.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <memory>

namespace bench::graph {
namespace {

/// What the dynamic loader exits with.
constexpr int library_missing = 127;

/// Returns an errno.
int spawn(pid_t &child, std::vector<std::string> &arguments, int output) {
    std::vector<char *> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string &argument : arguments) {
        pointers.push_back(argument.data());
    }
    pointers.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    const int error = posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

std::string text_of(std::FILE *file) {
    std::string text(1U << 16U, '\0');
    text.resize(std::max<ssize_t>(pread(fileno(file), text.data(), text.size(), 0), 0));
    text.erase(text.find_last_not_of('\n') + 1);
    return text;
}

double seconds_in(const timeval &time) {
    return static_cast<double>(time.tv_sec) + (static_cast<double>(time.tv_usec) * 1e-6);
}

} // namespace

std::string sibling(const std::string &name) {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

Outcome run_sibling(const std::string &name, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), sibling(name));
    const std::unique_ptr<std::FILE, int (*)(std::FILE *)> output(std::tmpfile(), std::fclose);
    if (!output) {
        throw std::system_error(errno, std::generic_category(), "a temporary file");
    }
    const auto start = std::chrono::steady_clock::now();
    pid_t child = 0;
    const int error = spawn(child, arguments, fileno(output.get()));
    if (error == ENOENT) {
        return {true, arguments[0] + " isn't built; `make bench` installs what it needs"};
    }
    int status = 0;
    rusage used{};
    if (error != 0 || wait4(child, &status, 0, &used) != child) {
        throw std::system_error(error != 0 ? error : errno, std::generic_category(), name);
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    Outcome outcome{WIFEXITED(status) && WEXITSTATUS(status) == library_missing,
                    text_of(output.get()), taken.count(),
                    seconds_in(used.ru_utime) + seconds_in(used.ru_stime),
                    static_cast<double>(used.ru_maxrss) * 1024};
    if (status != 0 && !outcome.absent) {
        throw std::runtime_error(fmt::format(
            "`{}` failed: {}", fmt::join(arguments, " "),
            WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status)) : outcome.output));
    }
    return outcome;
}

} // namespace bench::graph
