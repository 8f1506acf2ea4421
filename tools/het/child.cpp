// SPDX-License-Identifier: MIT
#include "child.hpp"

#include "commands.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace het::cli {
namespace {

pid_t spawn(std::vector<std::string> &command, const sigset_t &mask) {
    std::vector<char *> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string &word) { return word.data(); });
    // main() ignores it, and the program would inherit that.
    sigset_t reset;
    sigemptyset(&reset);
    sigaddset(&reset, SIGXFSZ);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &reset);
    pid_t child = 0;
    const int code = posix_spawnp(&child, argv[0], nullptr, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    if (code != 0) {
        throw Error(code, "can't run {}: {}", command[0], std::generic_category().message(code));
    }
    return child;
}

} // namespace

Foreground::Foreground() {
    std::signal(SIGCHLD, SIG_DFL); // were it ignored, the child's status would be lost
    sigemptyset(&held_);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
        sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, &before_);
}

Foreground::~Foreground() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

Ending Foreground::run(std::vector<std::string> command) const {
    const pid_t child = spawn(command, before_);
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info{};
        const int number = sigwaitinfo(&held_, &info);
        // What is typed at a terminal has reached the program already.
        const bool typed = info.si_code == SI_KERNEL && number != SIGHUP;
        if (number > 0 && number != SIGCHLD && !typed) {
            kill(child, number);
        }
    }
    return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)}
                               : Ending{WEXITSTATUS(status)};
}

} // namespace het::cli
