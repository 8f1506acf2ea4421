// SPDX-License-Identifier: MIT
#pragma once

#include "job.hpp"
#include "processor.hpp"

namespace het::devd {

/// One of the driver's contexts: its memories, its programs and its worker. Several threads may
/// call it at once. All that the calls take from a job is untrusted.
class Client {
public:
    using Matrix = std::shared_ptr<Store::Matrix>;

    struct Program {
        Program(Client &client, Source text);
        Program(const Program &) = delete;
        Program &operator=(const Program &) = delete;
        ~Program();

        const Id id;
        const Source source; ///< kept for the worker that follows a dead one
        const Budget::Charge charge, own_charge;
        RateEstimator estimator;
        std::shared_ptr<Worker> compiled_in; ///< under the run lock
    };

    explicit Client(Processor &processor);

    [[nodiscard]] Processor &processor() const { return processor_; }

    void alloc(const het_cmd_alloc &alloc);
    void free(std::uint64_t memory);
    void copy(Job &job);
    void load(Job &job);
    void unload(std::uint64_t program);

    /// Both throw ENOENT.
    Matrix memory(std::uint64_t number);
    std::shared_ptr<Program> program(std::uint64_t number);

    /// Makes a temporary matrix, which the driver has no number for.
    Matrix make_matrix(std::uint32_t type, std::uint32_t element_size, std::uint64_t rows,
                       std::uint64_t cols);
    /// `window` describes the driver's side. This fills in the rows and the daemon's side.
    void copy(Job &job, Store::Matrix &matrix, const Rect &rect, Transfer window);

    /// Returns the runner for a slice of `program`, or of a built-in if that is null. If it is the
    /// worker, this takes its run lock into `guard`, and starts it and compiles as needed.
    Store::RunnerPtr runner_for(Program *program, std::optional<FifoLock::Guard> &guard,
                                const WaitContext &wait_context);

private:
    Processor &processor_;
    Budget::Charge charge_;
    Budget budget_;
    std::shared_ptr<FifoLock> run_lock_ = std::make_shared<FifoLock>();
    std::mutex mutex_; ///< protects all below; worker_ changes only under the run lock too
    std::shared_ptr<Worker> worker_;
    std::map<std::uint64_t, Matrix> memories_;
    std::map<std::uint64_t, std::shared_ptr<Program>> programs_;
};

} // namespace het::devd
