// SPDX-License-Identifier: MIT
#pragma once

#include "dma.hpp"
#include "run/devices.hpp"
#include "run/runner.hpp"
#include "worker/folder_watch.hpp"
#include "worker/wire.hpp"

#include <atomic>
#include <mutex>

namespace het::devd {

/// Runs one context's kernels in a confined process, which gets nothing but that context's
/// matrices. Cancelling a kernel that goes on regardless kills it. So does the end of the thread
/// that made it.
class Worker final : public Runner {
public:
    struct Options {
        std::filesystem::path program = "/proc/self/exe";
        /// The timeout of each request, except a kernel's run, which only a cancellation ends.
        std::chrono::milliseconds patience = std::chrono::minutes(2);
        std::uint64_t folder_bytes = 512U << 20U;
    };

    /// `place` is held until the process is gone.
    Worker(Options options, const DeviceChoice &device, std::shared_ptr<FifoLock> run_lock,
           std::shared_ptr<void> place, const WaitContext &wait_context);
    ~Worker() override { end(); }

    void attach(Id matrix, const Shape &shape, Pages &pages, bool all_zero) override;
    void drop(Id id) noexcept override;
    void load(Id matrix, bool all_zero) override;
    void unload(Id matrix) override;
    void push(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void pull(Id matrix, const Rect &rect, const WaitContext &wait_context) override;
    void compile(Id program, const Source &source, const WaitContext &wait_context) override;
    core::Slice resolve_range(const Call &call, const WaitContext &wait_context) override;
    RunResult run(const Call &call, const WaitContext &wait_context) override;
    [[nodiscard]] bool alive() const override { return alive_; }
    [[nodiscard]] FifoLock *run_lock() override { return run_lock_.get(); }

private:
    void spawn(unsigned threads);
    /// Kills the process and all that it started, and says how it ended.
    std::string end() noexcept;
    void send_drops() noexcept;
    void await(short event, const WaitContext &wait_context, const std::stop_token &kill,
               core::Clock::time_point deadline) const;
    /// `wait_context` ends the wait for earlier requests. `kill` ends this one, and with it the
    /// worker.
    worker::Answer ask(Bytes request, const Descriptor &file = {},
                       const WaitContext &wait_context = {}, const std::stop_token &kill = {},
                       bool timed = true);

    Options options_;
    std::shared_ptr<FifoLock> run_lock_;
    Descriptor socket_;
    std::atomic<bool> alive_ = true;
    FifoLock requests_; ///< held from a request to its answer; protects the next four
    std::shared_ptr<void> place_;
    std::filesystem::path folder_;
    pid_t pid_ = 0;
    std::optional<worker::FolderWatch> watch_;
    std::mutex drops_mutex_; ///< protects drops_
    std::vector<Id> drops_;  ///< that the socket had no room for
};

} // namespace het::devd
