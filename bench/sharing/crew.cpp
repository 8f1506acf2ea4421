// SPDX-License-Identifier: MIT
#include "crew.hpp"

#include "sharing/status.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

namespace bench::sharing {
namespace {

using namespace std::chrono_literals;

std::vector<char *> pointers_to(std::vector<std::string> &words) {
    std::vector<char *> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string &word) { return word.data(); });
    return pointers;
}

} // namespace

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

void rest(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

Process::Process(const std::string &name, std::vector<std::string> arguments,
                 const std::filesystem::path &runtime_dir)
    : name_(name) {
    arguments.insert(arguments.begin(),
                     std::filesystem::read_symlink("/proc/self/exe").replace_filename(name));
    // Of two values for one name, the first holds.
    std::vector<std::string> variables{"HET_RUNTIME_DIR=" + runtime_dir.string(),
                                       "HET_ENGINES=", "HET_POLICY=", "HET_SIMULATE="};
    for (char **each = environ; *each != nullptr; ++each) {
        variables.emplace_back(*each);
    }
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), name);
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int code = posix_spawn(&pid_, arguments[0].c_str(), &actions, nullptr,
                                 pointers_to(arguments).data(), pointers_to(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    if (code != 0) {
        close(socket_);
        throw std::system_error(code, std::generic_category(), name);
    }
}

Process::~Process() {
    close(socket_);
    signal(SIGTERM);
    waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) const { kill(pid_, number); }

void Process::send(const std::string &line) const {
    ::send(socket_, line.data(), line.size(), MSG_NOSIGNAL); // a failure shows in the answer
}

std::vector<double> Process::answer() {
    std::stringstream line;
    for (char c = 0; c != '\n'; line << c) {
        if (read(socket_, &c, 1) != 1) {
            throw std::runtime_error(name_ + " has failed");
        }
    }
    return {std::istream_iterator<double>(line), {}};
}

Daemon::Daemon() {
    std::string name = std::filesystem::temp_directory_path() / "het-bench-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) {
        throw std::system_error(errno, std::generic_category(), name);
    }
    dir_ = name;
    std::ofstream(dir_ / "schedd.toml").flush();
    process_ = std::make_unique<Process>(
        "het-schedd", std::vector<std::string>{"--config", dir_ / "schedd.toml"}, dir_);
    for (int tries = 0; !exists(dir_ / "board"); ++tries) {
        if (tries == 1000) {
            throw std::runtime_error("het-schedd didn't start");
        }
        std::this_thread::sleep_for(10ms);
    }
}

Daemon::~Daemon() {
    process_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(dir_, ignored);
}

void Daemon::configure(const std::string &toml) const {
    std::ofstream(dir_ / "schedd.toml") << toml;
    process_->signal(SIGHUP);
}

bool Daemon::has_probes() const {
    return het::core::board::read_status(dir_).activity.probe_attached;
}

} // namespace bench::sharing
