// SPDX-License-Identifier: MIT
#include "board/session.hpp"
#include "board/wishes.hpp"
#include "commands.hpp"

#include <csignal>
#include <cstdio>

namespace het::cli {
namespace {

namespace board = core::board;

/// Says now what the program would only be told in a warning that it may never read.
void check_daemon(const board::Wishes &wishes) {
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
    if (wishes.priority == Class::realtime &&
        session->leases().best_class.get() != rank_of(Class::realtime)) {
        throw Error(EPERM, "{}", board::realtime_refusal);
    }
}

} // namespace

void exec(const ExecOptions &options, std::vector<std::string> command) {
    if (command.empty()) {
        throw Error(EINVAL, "name a program: het exec [OPTION...] -- PROGRAM ARG...");
    }
    const char *const outer = std::getenv(board::wishes_variable);
    std::string text = outer != nullptr ? outer : "";
    board::Wishes wishes = board::parse_wishes(text);
    for (const auto &[key, value] :
         {std::pair{"class", options.priority}, std::pair{"weight", options.weight},
          std::pair{"goal", options.goal}, std::pair{"deadline", options.deadline}}) {
        if (!value.empty()) {
            wishes.set(key, value);
            text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
        }
    }
    if (wishes.priority || wishes.weight) {
        check_daemon(wishes);
    }
    setenv(board::wishes_variable, text.c_str(), 1);
    std::signal(SIGXFSZ, SIG_DFL); // main() ignores it

    std::vector<char *> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string &word) { return word.data(); });
    execvp(argv[0], argv.data());
    throw board::file_error("run", command[0]);
}

} // namespace het::cli
