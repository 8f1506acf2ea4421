// SPDX-License-Identifier: MIT
#include "worker/worker.hpp"

#include "packet.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

namespace het::devd {
namespace {

using namespace std::chrono_literals;
using core::Clock;
using worker::Answer;
using worker::CallRequest;
using worker::Op;
using worker::Request;

/// A cancelled slice may take this much longer, since killing its worker loses the device's copies.
constexpr auto grace = 250ms;

/// Only what the engines' libraries read: the rest of the daemon's environment may hold secrets.
std::vector<std::string> environment_for(const std::filesystem::path &folder, unsigned threads) {
    std::vector<std::string> variables;
    for (const char *name : {"HOME", "TMPDIR", "HET_STATE_DIR", "POCL_CACHE_DIR"}) {
        variables.push_back(fmt::format("{}={}", name, folder.string()));
    }
    if (threads != 0) {
        variables.push_back(fmt::format("POCL_MAX_PTHREAD_COUNT={}", threads));
    }
    for (char **variable = environ; *variable != nullptr; ++variable) {
        for (const char *start : {"PATH=", "LD_LIBRARY_PATH=", "OCL_ICD_", "CUDA_VISIBLE_DEVICES=",
                                  "CUDA_DEVICE_ORDER=", "ASAN_OPTIONS=", "TSAN_OPTIONS="}) {
            if (std::string_view(*variable).starts_with(start)) {
                variables.emplace_back(*variable);
            }
        }
    }
    return variables;
}

} // namespace

Worker::Worker(Options options, const DeviceChoice &device, std::shared_ptr<FifoLock> run_lock,
               std::shared_ptr<void> place, const WaitContext &wait_context)
    : options_(std::move(options)), run_lock_(std::move(run_lock)), place_(std::move(place)) {
    std::string name = std::filesystem::temp_directory_path() / "het-worker-XXXXXX";
    checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "can't make a folder for a worker");
    folder_ = name;
    try {
        worker::Setup setup{.threads = device.threads,
                            .share_host_memory = device.share_host_memory};
        device.name.copy(setup.device.data(), setup.device.size() - 1);
        spawn(device.threads);
        watch_.emplace(folder_, pid_, options_.folder_bytes);
        ask(bytes_of(setup), {}, wait_context, wait_context.cancel, true);
    } catch (...) {
        end();
        throw;
    }
}

void Worker::spawn(unsigned threads) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
            "can't make a socket for a worker");
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);

    std::vector<std::string> variables = environment_for(folder_, threads);
    std::vector<char *> environment(variables.size() + 1);
    std::ranges::transform(variables, environment.begin(), [](auto &text) { return text.data(); });
    std::string name = "het-devd";
    std::string option = worker::option;
    const std::array<char *, 3> arguments{name.data(), option.data(), nullptr};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), worker::socket_fd);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, worker::socket_fd + 1);
    posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    errno = posix_spawn(&pid_, options_.program.c_str(), &actions, &attributes, arguments.data(),
                        environment.data());
    const int result = -errno;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    checked(result, "can't start a worker");
}

std::string Worker::end() noexcept {
    alive_ = false;
    // Before the process's number can be another's.
    const bool overfilled = watch_ && watch_->has_killed();
    watch_.reset();
    int status = 0;
    if (const pid_t pid = std::exchange(pid_, 0); pid != 0) {
        kill(-pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    }
    std::error_code ignored;
    std::filesystem::remove_all(std::exchange(folder_, {}), ignored);
    place_.reset();
    if (overfilled) {
        return fmt::format("its files took more than {} bytes", options_.folder_bytes);
    }
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                               : fmt::format("exit status {}", WEXITSTATUS(status));
}

void Worker::await(short event, const WaitContext &wait_context, const std::stop_token &kill,
                   Clock::time_point deadline) const {
    constexpr int step_ms = 20;
    const bool timed = deadline != Clock::time_point::max();
    for (pollfd wanted{socket_.get(), event}; poll(&wanted, 1, step_ms) <= 0;) {
        const auto now = Clock::now();
        if (kill.stop_requested()) {
            deadline = std::min(deadline, now + grace);
        }
        if (now >= deadline) {
            throw Error(kill.stop_requested() ? ECANCELED : ETIMEDOUT,
                        "the context's worker didn't answer, and was killed");
        }
        if (timed && wait_context.heartbeat) {
            wait_context.heartbeat();
        }
    }
}

Answer Worker::ask(Bytes request, const Descriptor &file, const WaitContext &wait_context,
                   const std::stop_token &kill, bool timed) {
    const FifoLock::Guard guard(requests_, wait_context);
    if (!alive_) {
        throw Error(ENODATA, "the context's worker has died, with the device's copies");
    }
    const auto deadline = timed ? Clock::now() + options_.patience : Clock::time_point::max();
    Answer answer;
    try {
        send_drops();
        await(POLLOUT, wait_context, kill, deadline);
        send_packet(socket_, request, file);
        await(POLLIN, wait_context, kill, deadline);
        // With no room for them, descriptors that come along are closed.
        // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it is told not to wait
        if (recv(socket_.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer) {
            throw std::system_error(EPIPE, std::generic_category());
        }
    } catch (const std::system_error &) {
        throw Error(EFAULT, "the kernel's worker crashed: {}", end());
    } catch (...) {
        end();
        throw;
    }
    answer.text.back() = 0;
    constexpr int last_errno = 4095;
    if (answer.error == ENODEV || answer.error < 0 || answer.error > last_errno) {
        // A fault on a GPU is the end of that process's use of it, but not of the device.
        end();
        throw Error(EFAULT, "{}", answer.text.data());
    }
    if (answer.error != 0) {
        throw Error(static_cast<int>(answer.error), "{}", answer.text.data());
    }
    return answer;
}

void Worker::send_drops() noexcept {
    const std::scoped_lock lock(drops_mutex_);
    while (!drops_.empty()) {
        const Request request{.op = Op::drop, .id = drops_.back()};
        if (send(socket_.get(), &request, sizeof request, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
            errno == EAGAIN) {
            return;
        }
        drops_.pop_back();
    }
}

void Worker::drop(Id id) noexcept {
    {
        const std::scoped_lock lock(drops_mutex_);
        drops_.push_back(id);
    }
    send_drops();
}

void Worker::attach(Id matrix, const Shape &shape, Pages &pages, bool all_zero) {
    ask(bytes_of(Request{.op = Op::attach, .id = matrix, .shape = shape}), pages.share(all_zero));
}

void Worker::load(Id matrix, bool all_zero) {
    ask(bytes_of(Request{.op = Op::load, .all_zero = all_zero, .id = matrix}));
}

void Worker::unload(Id matrix) { ask(bytes_of(Request{.op = Op::unload, .id = matrix})); }

void Worker::push(Id matrix, const Rect &rect, const WaitContext &wait_context) {
    ask(bytes_of(Request{.op = Op::push, .id = matrix, .rect = rect}), {}, wait_context);
}

void Worker::pull(Id matrix, const Rect &rect, const WaitContext &wait_context) {
    ask(bytes_of(Request{.op = Op::pull, .id = matrix, .rect = rect}), {}, wait_context);
}

void Worker::compile(Id program, const Source &source, const WaitContext &wait_context) {
    const std::string both = source.entry + source.text;
    Pages pages(both.size());
    std::memcpy(pages.bytes().data(), both.data(), both.size());
    const Request request{.op = Op::compile,
                          .cuda = source.cuda,
                          .id = program,
                          .group = source.group,
                          .entry_size = source.entry.size(),
                          .text_size = source.text.size()};
    ask(bytes_of(request), pages.share(false), wait_context, wait_context.cancel);
}

core::Slice Worker::resolve_range(const Call &call, const WaitContext &wait_context) {
    const core::Slice slice =
        ask(bytes_of(CallRequest{{Op::resolve_range}, call}), {}, wait_context).slice;
    if (slice.dims - 1 >= slice.group.size() || std::ranges::count(slice.group, 0) != 0) {
        throw Error(EFAULT, "the context's worker answers nonsense");
    }
    return slice;
}

RunResult Worker::run(const Call &call, const WaitContext &wait_context) {
    const auto start = Clock::now();
    const Answer answer =
        ask(bytes_of(CallRequest{{Op::run}, call}), {}, wait_context, wait_context.cancel, false);
    return {std::clamp<core::Seconds>(std::chrono::nanoseconds(answer.run_ns), {},
                                      Clock::now() - start),
            answer.skipped_access != 0};
}

} // namespace het::devd
