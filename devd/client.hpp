// SPDX-License-Identifier: MIT
#pragma once

#include "job.hpp"
#include "processor.hpp"

namespace het::devd {

/// Throws unless `rect` of a memory can be copied in elements of that size.
void check_copy(std::uint64_t memory, const Shape &shape, const Rect &rect,
                std::uint64_t element_size);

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
        const Budget::Charge charge;
        RateEstimator estimator;
        std::shared_ptr<Worker> compiled_in; ///< under the run lock
    };

    /// `user` is the driver's number for whoever opened it, or zero.
    Client(Processor &processor, std::uint16_t user);

    [[nodiscard]] Processor &processor() const { return processor_; }

    void alloc(const het_cmd_alloc &alloc);
    void register_memory(Job &job);
    void free(Job &job);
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

    struct CopySize {
        std::uint64_t rows, cols, element_size = 1;
        /// A copy checks for cancellation after this many bytes, and a reset waits for no more.
        std::uint64_t piece_bytes = HET_MAX_MAP_SIZE;
    };
    /// Calls `copy` with each piece, counted from the first element, and charges the job for it.
    void copy_in_pieces(Job &job, const CopySize &size,
                        const std::function<void(const Rect &)> &copy);

    /// Whether a worker may have the device's copies of its memories.
    [[nodiscard]] bool has_had_worker();
    /// Returns the runner for a slice of `program`, or of a built-in if that is null. If it is the
    /// worker, this takes its run lock into `guard`, and starts it and compiles as needed.
    Store::RunnerPtr runner_for(Program *program, std::optional<FifoLock::Guard> &guard,
                                const WaitContext &wait_context);

private:
    void add_memory(std::uint64_t number, const Matrix &matrix);

    Processor &processor_;
    std::shared_ptr<Processor::Quota> quota_;
    Budget::Charge charge_;
    Budget budget_;
    std::shared_ptr<FifoLock> run_lock_ = std::make_shared<FifoLock>();
    std::mutex mutex_; ///< protects all below; worker_ changes only under the run lock too
    std::shared_ptr<Worker> worker_;
    std::map<std::uint64_t, Matrix> memories_;
    std::map<std::uint64_t, std::shared_ptr<Program>> programs_;
};

} // namespace het::devd
