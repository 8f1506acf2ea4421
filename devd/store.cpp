// SPDX-License-Identifier: MIT
#include "store.hpp"

namespace het::devd {
namespace {

using namespace std::chrono_literals;

Error lost() {
    return {ENODATA, "a memory's contents died with the context's worker; upload all of it anew"};
}

std::vector<Store::Matrix *> matrices_of(std::span<const Store::Use> uses) {
    std::vector<Store::Matrix *> matrices;
    for (const Store::Use &use : uses) {
        if (std::ranges::count(matrices, use.matrix) == 0) {
            matrices.push_back(use.matrix);
        }
    }
    return matrices;
}

} // namespace

std::uint64_t checked_bytes(const Shape &shape) {
    std::uint64_t bytes = 0;
    if (__builtin_mul_overflow(shape.rows, shape.cols, &bytes) ||
        __builtin_mul_overflow(bytes, shape.element_size, &bytes) ||
        std::max({bytes, shape.rows, shape.cols}) > std::uint64_t{1} << 40U) {
        throw Error(EOVERFLOW, "a {}x{} memory is too large", shape.rows, shape.cols);
    }
    return core::shape_for(shape, shape.whole()).bytes();
}

/// While it lives, those of `matrices` that aren't ready belong to this thread, and the others
/// stay. It begins and ends under the store's mutex.
class Store::Move {
public:
    Move(Store &store, std::span<Matrix *const> matrices, const RunnerPtr &runner)
        : store_(store), matrices_(matrices) {
        for (Matrix *matrix : matrices_) {
            matrix->moving_ = !store.ready(*matrix, runner);
            ++matrix->users_;
        }
        store_.loading_ = store_.device_bytes_.has_value();
    }
    Move(const Move &) = delete;
    Move &operator=(const Move &) = delete;
    ~Move() {
        for (Matrix *matrix : matrices_) {
            matrix->moving_ = false;
            --matrix->users_;
        }
        store_.loading_ = false;
        store_.changed_.notify_all();
    }

private:
    Store &store_;
    std::span<Matrix *const> matrices_;
};

Store::Matrix::Matrix(Store &store, const Shape &dimensions, Budget &budget)
    : shape(dimensions), id(store.new_id()), store_(store),
      charge_(budget.take(checked_bytes(shape) + bookkeeping_bytes)),
      pages_(std::make_unique<Pages>(shape.bytes())), data_(pages_->bytes().data()) {
    store_.daemon_->attach(id, shape, *pages_, true);
}

Store::Matrix::Matrix(Store &store, const Shape &dimensions, Budget &budget,
                      std::shared_ptr<ClientPages> pages, std::size_t offset)
    : shape(dimensions), id(store.new_id()), client_pages(std::move(pages)), store_(store),
      charge_(budget.take(bookkeeping_bytes)), data_(&client_pages->bytes()[offset]),
      all_zero_(false) {
    store_.daemon_->attach_registered(id, shape, client_pages->bytes(), offset);
}

Store::Matrix::~Matrix() {
    Lock lock(store_.mutex_);
    store_.changed_.wait(lock, [this] { return !moving_; });
    moving_ = true;
    {
        const Unlocked unlocked(lock);
        store_.daemon_->drop(id);
        if (worker_) {
            worker_->drop(id);
        }
    }
    store_.forget_copy(*this);
    store_.changed_.notify_all();
}

Store::Pin::Pin(Store &store, std::vector<Matrix *> matrices)
    : store_(store), matrices_(std::move(matrices)) {
    for (Matrix *matrix : matrices_) {
        ++matrix->users_;
        if (matrix->holder_) {
            store_.resident_.splice(store_.resident_.end(), store_.resident_, matrix->resident_);
        }
    }
}

Store::Pin::~Pin() {
    if (matrices_.empty()) {
        return;
    }
    const Lock lock(store_.mutex_);
    for (Matrix *matrix : matrices_) {
        --matrix->users_;
    }
    store_.changed_.notify_all();
}

void Store::forget_copy(Matrix &matrix) {
    if (matrix.holder_) {
        matrix.holder_.reset();
        matrix.lost_ = std::exchange(matrix.dirty_, false);
        resident_.erase(matrix.resident_);
        resident_bytes_ -= matrix.shape.bytes();
    }
}

bool Store::drop_lost_copy(Matrix &matrix) {
    if (matrix.holder_ && !matrix.holder_->alive()) {
        forget_copy(matrix);
    }
    return matrix.lost_;
}

void Store::write(Matrix &matrix, const Rect &rect, const WaitContext &wait_context,
                  const Rows &rows) {
    Lock lock(mutex_);
    wait_context.await(changed_, lock, [&] { return !matrix.moving_; });
    if (drop_lost_copy(matrix) && rect != matrix.shape.whole()) {
        throw lost();
    }
    matrix.all_zero_ = matrix.lost_ = false;
    const RunnerPtr holder = matrix.holder_;
    const Pin pin(*this, {&matrix});
    lock.unlock();
    rows(matrix.data_ + matrix.shape.offset_of(rect), matrix.shape.pitch_bytes());
    if (holder) {
        holder->push(matrix.id, rect, wait_context);
    }
}

void Store::read(Matrix &matrix, const Rect &rect, const WaitContext &wait_context,
                 const Rows &rows) {
    Lock lock(mutex_);
    wait_context.await(changed_, lock, [&] { return !matrix.moving_; });
    if (drop_lost_copy(matrix)) {
        throw lost();
    }
    const RunnerPtr holder = matrix.dirty_ ? matrix.holder_ : nullptr;
    const Pin pin(*this, {&matrix});
    lock.unlock();
    if (holder) {
        holder->pull(matrix.id, rect, wait_context);
    }
    rows(matrix.data_ + matrix.shape.offset_of(rect), matrix.shape.pitch_bytes());
}

bool Store::ready(const Matrix &matrix, const RunnerPtr &runner) const {
    return device_bytes_ ? matrix.holder_ == runner : runner == daemon_ || matrix.worker_ == runner;
}

/// If this fails, the matrix's owner loses its data. The owner need not be the caller.
void Store::evict(Matrix &matrix, Lock &lock, const WaitContext &wait_context) {
    const RunnerPtr holder = matrix.holder_;
    bool dirty = matrix.dirty_;
    try {
        const Unlocked unlocked(lock);
        if (dirty) {
            holder->pull(matrix.id, matrix.shape.whole(), wait_context);
            dirty = false;
        }
        holder->unload(matrix.id);
    } catch (const Error &) {
        wait_context.check();
    }
    matrix.dirty_ = dirty;
    forget_copy(matrix);
}

bool Store::evict_one(const RunnerPtr &runner, Lock &lock) {
    for (Matrix *matrix : resident_) {
        if (matrix->users_ != 0 || matrix->moving_) {
            continue;
        }
        // Another context's worker may be in a kernel that never ends.
        const RunnerPtr holder = matrix->holder_;
        std::optional<FifoLock::Guard> guard;
        if (holder != runner && holder->run_lock() != nullptr &&
            !guard.emplace(*holder->run_lock(), std::try_to_lock)) {
            continue;
        }
        matrix->moving_ = true;
        evict(*matrix, lock, {});
        matrix->moving_ = false;
        ++evictions_;
        changed_.notify_all();
        return true;
    }
    return false;
}

/// False if it has to wait for copies that others are using.
bool Store::load(Matrix &matrix, const RunnerPtr &runner, std::span<Matrix *const> needed,
                 Lock &lock) {
    const auto fits = [&] {
        if (resident_bytes_ + matrix.shape.bytes() > device_bytes_) {
            return false;
        }
        try {
            const bool all_zero = matrix.all_zero_;
            const Unlocked unlocked(lock);
            runner->load(matrix.id, all_zero);
            return true;
        } catch (const Error &error) {
            if (error.code() != ENOMEM) {
                throw;
            }
            return false;
        }
    };
    while (!fits()) {
        if (evict_one(runner, lock)) {
            continue;
        }
        if (std::ranges::any_of(
                resident_, [&](Matrix *other) { return std::ranges::count(needed, other) == 0; })) {
            return false;
        }
        throw Error(ENOMEM, "the launch's memories don't fit on the device together");
    }
    matrix.resident_ = resident_.insert(resident_.end(), &matrix);
    matrix.holder_ = runner;
    resident_bytes_ += matrix.shape.bytes();
    return true;
}

bool Store::bring(std::span<Matrix *const> needed, const RunnerPtr &runner, Lock &lock,
                  const WaitContext &wait_context) {
    const Move move(*this, needed, runner);
    for (Matrix *matrix : needed) {
        if (matrix->holder_ && matrix->holder_ != runner) {
            evict(*matrix, lock, wait_context);
        }
    }
    for (Matrix *matrix : needed) {
        if (matrix->lost_) {
            throw lost();
        }
        if (runner != daemon_ && matrix->worker_ != runner) {
            const bool all_zero = matrix->all_zero_;
            {
                const Unlocked unlocked(lock);
                runner->attach(matrix->id, matrix->shape, *matrix->pages_, all_zero);
            }
            matrix->worker_ = runner;
        }
        if (!ready(*matrix, runner) && !load(*matrix, runner, needed, lock)) {
            return false;
        }
    }
    return true;
}

Store::Pin Store::pin(std::span<const Use> uses, const RunnerPtr &runner,
                      const WaitContext &wait_context) {
    const std::vector<Matrix *> needed = matrices_of(uses);
    const auto in_place = [&](const Matrix *matrix) { return ready(*matrix, runner); };
    const auto available = [&](const Matrix *matrix) {
        return !matrix->moving_ && (in_place(matrix) || (matrix->users_ == 0 && !loading_));
    };
    Lock lock(mutex_);
    for (;;) {
        wait_context.await(changed_, lock, [&] { return std::ranges::all_of(needed, available); });
        if (std::ranges::all_of(needed, in_place) || bring(needed, runner, lock, wait_context)) {
            break;
        }
        // Nothing signals that a worker's run lock has become free.
        wait_context.await(
            changed_, lock, [due = core::Clock::now() + 2ms] { return core::Clock::now() > due; },
            1ms);
    }
    return pin_ready(uses);
}

std::optional<Store::Pin> Store::pin_if_ready(std::span<const Use> uses, const RunnerPtr &runner) {
    const Lock lock(mutex_);
    const auto is_ready = [&](const Use &use) {
        return !use.matrix->moving_ && ready(*use.matrix, runner);
    };
    return std::ranges::all_of(uses, is_ready) ? std::optional(pin_ready(uses)) : std::nullopt;
}

Store::Pin Store::pin_ready(std::span<const Use> uses) {
    for (const Use &use : uses) {
        // A client's kernel may write more than it has declared.
        use.matrix->all_zero_ = false;
        use.matrix->dirty_ = use.matrix->dirty_ || (use.writes && device_bytes_);
    }
    return {*this, matrices_of(uses)};
}

} // namespace het::devd
