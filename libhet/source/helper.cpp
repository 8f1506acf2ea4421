// SPDX-License-Identifier: MIT
// The request is the helper's standard input. Its output ends with the reply and a Trailer, and
// whatever its libraries print comes before those.
#include "source/helper.hpp"

#include "base/descriptor.hpp"
#include "source/archive.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

// glibc's clone() by the name that sanitizers don't intercept. They take every clone for a fork.
extern "C" int __clone(int (*)(void *), void *, int, void *, ...); // NOLINT

namespace het::core::source {
namespace {

struct Trailer {
    std::uint64_t size;
    std::int64_t error_code;
};

/// As in a shell's exit statuses.
constexpr int not_started = 127, first_signal = 128;

int exit_status_of(int wait_status) {
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : first_signal + WTERMSIG(wait_status);
}

std::string read_all(int fd) {
    std::string bytes(std::max<off_t>(lseek(fd, 0, SEEK_END), 0), '\0');
    bytes.resize(std::max<ssize_t>(pread(fd, bytes.data(), bytes.size(), 0), 0));
    return bytes;
}

bool write_all(int fd, std::string_view bytes) {
    return write(fd, bytes.data(), bytes.size()) == std::ssize(bytes);
}

struct Invocation {
    std::string folder, program;
    std::string_view request;
    int input, output;
};

/// A child that calls exec() always sends SIGCHLD when it ends. So the helper's parent is this
/// process, which never calls it. It runs in the caller's memory, while the calling thread waits.
int supervise(void *argument) {
    const Invocation &invocation = *static_cast<const Invocation *>(argument);
    // The helper inherits this, so that a Ctrl-C which the program handles doesn't end it.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    // If the program has closed its standard streams, these files may have their numbers.
    const int folder = open(invocation.folder.c_str(), O_PATH | O_DIRECTORY);
    std::array files{invocation.input, invocation.output, invocation.output, folder};
    for (int &file : files) {
        file = fcntl(file, F_DUPFD, files.size());
    }
    for (int number = 0; number < std::ssize(files); ++number) {
        dup2(files.at(number), number);
    }
    closefrom(files.size());
    if (!write_all(STDIN_FILENO, invocation.request)) {
        return first_signal + SIGXFSZ;
    }

    const std::array<char *, 2> words{const_cast<char *>(invocation.program.c_str()), nullptr};
    pid_t helper = 0;
    if (const int error = posix_spawn(&helper, words[0], nullptr, nullptr, words.data(), environ)) {
        write_all(STDOUT_FILENO, strerrordesc_np(error));
        return not_started;
    }
    int status = 0;
    waitpid(helper, &status, 0);
    return exit_status_of(status);
}

Error failure_of(const std::filesystem::path &program, int status, std::string_view output) {
    constexpr std::size_t shown = 2000;
    const std::string name = program.filename();
    output = output.substr(0, std::min(shown, output.find_last_not_of('\n') + 1));
    if (status == not_started) {
        return {ELIBACC, "{} can't start: {}", program.string(), output};
    }
    if (status == first_signal + SIGXCPU || status == first_signal + SIGALRM) {
        return {ETIME, "{} ran out of time", name};
    }
    const char *const cause = status > first_signal ? sigdescr_np(status - first_signal) : nullptr;
    return {ENOEXEC,
            "{} crashed ({}){}{}",
            name,
            cause != nullptr ? cause : fmt::format("exit status {}", status),
            output.empty() ? "" : ":\n",
            output};
}

} // namespace

std::string run_helper(const std::filesystem::path &program, std::string_view request) {
    const auto input = take_or_throw(memfd_create("het-helper", MFD_CLOEXEC), "start", "a helper");
    const auto output = take_or_throw(memfd_create("het-helper", MFD_CLOEXEC), "start", "a helper");
    Invocation invocation{program.parent_path(), helper_folder / program.filename(), request,
                          input.get(), output.get()};
    std::vector<std::max_align_t> stack((256U << 10U) / sizeof(std::max_align_t));
    const int supervisor =
        __clone(supervise, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &invocation);
    int status = 0;
    if (supervisor < 0 || TEMP_FAILURE_RETRY(waitpid(supervisor, &status, __WCLONE)) < 0) {
        throw std::system_error(errno, std::generic_category(), "can't start " + program.string());
    }
    const std::string bytes = read_all(output.get());
    status = exit_status_of(status);
    if (status != 0 || bytes.size() < sizeof(Trailer)) {
        throw failure_of(program, status, bytes);
    }
    const std::size_t end = bytes.size() - sizeof(Trailer);
    const auto trailer = decode<Trailer>(std::string_view(bytes).substr(end));
    std::string reply = bytes.substr(end - trailer.size, trailer.size);
    if (trailer.error_code != 0) {
        throw Error(static_cast<int>(trailer.error_code), "{}", reply);
    }
    return reply;
}

void reply_and_exit(int error_code, std::string_view text) {
    const Trailer trailer{text.size(), error_code};
    const bool whole =
        write_all(STDOUT_FILENO, text) &&
        write_all(STDOUT_FILENO, {reinterpret_cast<const char *>(&trailer), sizeof trailer});
    _exit(whole ? 0 : first_signal + SIGXFSZ);
}

int serve_request(const std::function<std::string(std::string_view)> &answer) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int time_limit : {SIGXCPU, SIGALRM}) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, time_limit);
        signal(time_limit, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &one, nullptr);
    }
    try {
        reply_and_exit(0, answer(read_all(STDIN_FILENO)));
    } catch (...) {
        const Error error = current_error();
        reply_and_exit(error.code(), error.what());
    }
}

} // namespace het::core::source
