// SPDX-License-Identifier: MIT
#pragma once

#include "client_pages.hpp"
#include "run/in_process.hpp"

#include <condition_variable>
#include <list>
#include <mutex>

namespace het::devd {

/// The size of a matrix. Throws EOVERFLOW if none can have that shape.
std::uint64_t checked_bytes(const Shape &shape);

/// The matrices of one processor. Each has pages in the host's memory. On a discrete device a
/// launch gives it a copy there too, which stays until the room is needed.
class Store {
public:
    using RunnerPtr = std::shared_ptr<Runner>;

    class Matrix {
    public:
        /// All zero.
        Matrix(Store &store, const Shape &dimensions, Budget &budget);
        /// Registered: its elements are in `pages`, from `offset` on. It never has another copy.
        Matrix(Store &store, const Shape &dimensions, Budget &budget,
               std::shared_ptr<ClientPages> pages, std::size_t offset);
        Matrix(const Matrix &) = delete;
        Matrix &operator=(const Matrix &) = delete;
        ~Matrix();

        const Shape shape;
        const Id id;
        const std::shared_ptr<ClientPages> client_pages; ///< null unless it is registered

    private:
        friend class Store;

        Store &store_;
        Budget::Charge charge_;
        std::unique_ptr<Pages> pages_; ///< null if it is registered
        std::byte *data_;
        // Under the store's mutex:
        unsigned users_ = 0;
        bool moving_ = false; ///< one thread has it to itself
        RunnerPtr worker_;    ///< that has its pages, apart from the daemon's own
        RunnerPtr holder_;    ///< of the device's copy, which is then the true one
        std::list<Matrix *>::iterator resident_; ///< while it has a holder
        bool all_zero_ = true;
        bool dirty_ = false; ///< a kernel may have written to the device's copy
        bool lost_ = false;
    };

    /// Keeps its matrices from being moved or evicted.
    class Pin {
    public:
        Pin(Pin &&other) noexcept
            : store_(other.store_), matrices_(std::exchange(other.matrices_, {})) {}
        Pin &operator=(Pin &&) = delete;
        ~Pin();

    private:
        friend class Store;
        Pin(Store &store, std::vector<Matrix *> matrices); ///< under the store's mutex

        Store &store_;
        std::vector<Matrix *> matrices_;
    };

    struct Use {
        Matrix *matrix;
        bool writes;
    };
    using Rows = std::function<void(std::byte *first, std::size_t pitch)>;

    /// `device_bytes` is the room for copies; nothing for a device that needs none.
    Store(std::shared_ptr<InProcessRunner> daemon, std::optional<std::uint64_t> device_bytes)
        : daemon_(std::move(daemon)), device_bytes_(device_bytes) {}

    Id new_id() { return ++last_id_; }

    /// Each calls `rows` with `rect` in the host's memory, to fill it or to read it. Both throw
    /// ENODATA for a matrix whose true copy died with a worker.
    void write(Matrix &matrix, const Rect &rect, const WaitContext &wait_context, const Rows &rows);
    void read(Matrix &matrix, const Rect &rect, const WaitContext &wait_context, const Rows &rows);

    /// Readies matrices for a launch by `runner`, evicting idle copies if it must. The caller holds
    /// the runner's run lock.
    Pin pin(std::span<const Use> uses, const RunnerPtr &runner, const WaitContext &wait_context);

    /// The same, if they are ready already. It never waits.
    std::optional<Pin> pin_if_ready(std::span<const Use> uses, const RunnerPtr &runner);

    [[nodiscard]] std::uint64_t evictions() const { return evictions_; }

private:
    class Move;

    Pin pin_ready(std::span<const Use> uses);
    void forget_copy(Matrix &matrix);
    /// Returns whether its data is lost.
    bool drop_lost_copy(Matrix &matrix);
    [[nodiscard]] bool ready(const Matrix &matrix, const RunnerPtr &runner) const;
    void evict(Matrix &matrix, Lock &lock, const WaitContext &wait_context);
    bool evict_one(const RunnerPtr &runner, Lock &lock);
    bool load(Matrix &matrix, const RunnerPtr &runner, std::span<Matrix *const> needed, Lock &lock);
    bool bring(std::span<Matrix *const> needed, const RunnerPtr &runner, Lock &lock,
               const WaitContext &wait_context);

    std::shared_ptr<InProcessRunner> daemon_;
    std::optional<std::uint64_t> device_bytes_;
    std::atomic<Id> last_id_ = 0;
    std::atomic<std::uint64_t> evictions_ = 0;
    std::mutex mutex_; ///< protects all below
    std::condition_variable_any changed_;
    std::list<Matrix *> resident_; ///< the longest unused first
    std::uint64_t resident_bytes_ = 0;
    bool loading_ = false; ///< one launch at a time makes room, or two could starve each other
};

} // namespace het::devd
