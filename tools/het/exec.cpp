// SPDX-License-Identifier: MIT
#include "commands.hpp"
#include "sharing/policy_overrides.hpp"
#include "sharing/session.hpp"

#include <csignal>
#include <cstdio>

namespace het::cli {
namespace {

namespace board = core::board;

/// Says now what the program would only be told in a warning that it may never read.
void check_daemon(const board::PolicyOverrides &overrides) {
    using core::policy::Class;
    std::unique_ptr<board::Session> session;
    try {
        session = board::Session::open(board::runtime_dir(), board::stale_after);
    } catch (const Error &error) {
        fmt::print(stderr,
                   "het: warning: a class or weight has no effect until het-schedd serves: {}\n",
                   error.what());
        return;
    }
    if (overrides.priority == Class::realtime &&
        session->leases().best_class.get() != rank_of(Class::realtime)) {
        throw Error(EPERM, "{}", board::realtime_refusal);
    }
}

} // namespace

void exec(const ExecOptions &options, std::vector<std::string> command) {
    if (command.empty()) {
        throw Error(EINVAL, "name a program: het exec [OPTION...] -- PROGRAM ARG...");
    }
    const char *const outer = std::getenv(board::overrides_variable);
    std::string text = outer != nullptr ? outer : "";
    board::PolicyOverrides overrides = board::parse_overrides(text);
    for (const auto &[key, value] :
         {std::pair{"class", options.priority}, std::pair{"weight", options.weight},
          std::pair{"goal", options.goal}, std::pair{"deadline", options.deadline}}) {
        if (!value.empty()) {
            overrides.set(key, value);
            text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
        }
    }
    if (overrides.priority || overrides.weight) {
        check_daemon(overrides);
    }
    setenv(board::overrides_variable, text.c_str(), 1);
    std::signal(SIGXFSZ, SIG_DFL); // main() ignores it

    std::vector<char *> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string &word) { return word.data(); });
    execvp(argv[0], argv.data());
    throw core::file_error("run", command[0]);
}

} // namespace het::cli
