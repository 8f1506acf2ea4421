// SPDX-License-Identifier: MIT
#include "client.hpp"

#include "base/tiling.hpp"
#include "het_accel_job.h"

namespace het::devd {
namespace {

/// Work-items a second, until a program has been timed.
constexpr double first_item_rate = 1e5;
/// Each memory is a mapping once a worker has it, and a process may have about 65,000.
constexpr std::size_t max_memories = 16384;
constexpr std::uint64_t max_registered_bytes = std::uint64_t{128} << 30U;

template <class Map> auto find_in(const Map &map, std::uint64_t number, const char *what) {
    const auto found = map.find(number);
    if (found == map.end()) {
        throw Error(ENOENT, "the context has no {} {}", what, number);
    }
    return found->second;
}

Shape shape_of(std::uint32_t type, std::uint32_t element_size, std::uint64_t rows,
               std::uint64_t cols) {
    if (type >= core::types.size() || element_size == 0 ||
        (type != HET_OPAQUE && element_size != core::types.at(type).size)) {
        throw Error(EINVAL, "type {} has no elements of {} bytes", type, element_size);
    }
    return {static_cast<core::Type>(type), element_size, rows, cols};
}

} // namespace

void check_copy(std::uint64_t memory, const Shape &shape, const Rect &rect,
                std::uint64_t element_size) {
    if (element_size != shape.element_size) {
        throw Error(EINVAL, "memory {} has elements of {} bytes, not {}", memory,
                    shape.element_size, element_size);
    }
    if (!core::contains(shape.whole(), rect)) {
        throw Error(ERANGE, "{}x{} at row {}, column {} lies outside the {}x{} memory {}",
                    rect.rows, rect.cols, rect.row, rect.col, shape.rows, shape.cols, memory);
    }
    if (rect.empty()) {
        throw Error(EINVAL, "the rectangle to copy is empty");
    }
}

void Client::copy_in_pieces(Job &job, const CopySize &size,
                            const std::function<void(const Rect &)> &copy) {
    EnergyAccount &energy = processor_.energy();
    const auto working = energy.working();
    const core::Tiling pieces({0, 0, size.rows, size.cols},
                              std::max<std::uint64_t>(size.piece_bytes / size.element_size, 1));
    for (std::size_t index = 0; index < pieces.count(); ++index) {
        job.wait_context().check();
        const auto start = core::Clock::now();
        copy(pieces[index]);
        const core::Seconds time = core::Clock::now() - start;
        job.account(time, energy.copy(pieces[index].area() * size.element_size, time),
                    index + 1 < pieces.count());
    }
}

Client::Program::Program(Client &client, Source text)
    : id(client.processor_.store().new_id()), source(std::move(text)),
      charge(client.budget_.take(source.text.size() + bookkeeping_bytes)),
      estimator(first_item_rate) {}

Client::Program::~Program() {
    if (compiled_in) {
        compiled_in->drop(id);
    }
}

Client::Client(Processor &processor, std::uint16_t user)
    : processor_(processor), quota_(processor.quota_of(user)),
      charge_(quota_->memory.take(bookkeeping_bytes)),
      budget_(quota_->memory, processor.options().context_bytes, "the context") {}

Client::Matrix Client::memory(std::uint64_t number) {
    const Lock lock(mutex_);
    return find_in(memories_, number, "memory");
}

std::shared_ptr<Client::Program> Client::program(std::uint64_t number) {
    const Lock lock(mutex_);
    return find_in(programs_, number, "program");
}

Client::Matrix Client::make_matrix(std::uint32_t type, std::uint32_t element_size,
                                   std::uint64_t rows, std::uint64_t cols) {
    return std::make_shared<Store::Matrix>(processor_.store(),
                                           shape_of(type, element_size, rows, cols), budget_);
}

void Client::add_memory(std::uint64_t number, const Matrix &matrix) {
    const Lock lock(mutex_);
    if (memories_.size() >= max_memories) {
        throw Error(ENOMEM, "a context has at most {} memories", max_memories);
    }
    if (!memories_.try_emplace(number, matrix).second) {
        throw Error(EEXIST, "the context already has a memory {}", number);
    }
}

void Client::alloc(const het_cmd_alloc &alloc) {
    add_memory(alloc.memory, make_matrix(alloc.type, alloc.element_size, alloc.rows, alloc.cols));
}

void Client::register_memory(Job &job) {
    const auto [alloc, offset, size] = job.body<het_cmd_register>();
    const Shape shape = shape_of(alloc.type, alloc.element_size, alloc.rows, alloc.cols);
    const std::uint64_t bytes = checked_bytes(shape);
    if (bytes == 0 || size > max_registered_bytes || offset > size || bytes > size - offset ||
        (shape.type != HET_OPAQUE && offset % shape.element_size != 0)) {
        throw Error(EINVAL,
                    "a registered memory must not be empty, and must be aligned for its type");
    }
    const auto alive = job.keep_alive();
    add_memory(alloc.memory, std::make_shared<Store::Matrix>(
                                 processor_.store(), shape, budget_,
                                 job.map_client_pages(size, quota_->extents), offset));
}

void Client::free(Job &job) {
    const std::uint64_t number = job.body<het_cmd_free>().memory;
    Lock lock(mutex_);
    Matrix matrix = find_in(memories_, number, "memory");
    const std::shared_ptr<ClientPages> pages = matrix->client_pages;
    if (!pages && (job.head().flags & HET_COMMAND_REGISTERED) != 0) {
        throw Error(ENOENT, "the context has no registered memory {}", number);
    }
    memories_.erase(number);
    // The reply gives the pages back, so it waits for the commands of other queues that use them.
    std::condition_variable_any never;
    job.wait_context().await(
        never, lock, [&] { return !pages || matrix.use_count() == 1; },
        std::chrono::milliseconds(1));
    lock.unlock();
    matrix.reset();
}

bool Client::has_had_worker() {
    const Lock lock(mutex_);
    return worker_ != nullptr;
}

void Client::copy(Job &job, Store::Matrix &matrix, const Rect &rect, Transfer window) {
    window.rows = rect.rows;
    window.row_bytes = rect.cols * matrix.shape.element_size;
    std::uint64_t extent = 0;
    if ((rect.rows > 1 && window.pitch < window.row_bytes) ||
        __builtin_mul_overflow(window.pitch, rect.rows - 1, &extent) ||
        __builtin_add_overflow(extent, window.row_bytes, &extent)) {
        throw Error(EINVAL, "{} rows of {} bytes can't have a pitch of {}", rect.rows,
                    window.row_bytes, window.pitch);
    }
    const auto rows = [&](std::byte *first, std::size_t pitch) {
        window.data = first;
        window.data_pitch = pitch;
        if (window.rows == 1 || (pitch == window.row_bytes && pitch == window.pitch)) {
            window.pitch = window.data_pitch = window.row_bytes = extent;
            window.rows = 1;
        }
        copy_in_pieces(job, {window.rows, window.row_bytes}, [&](const Rect &tile) {
            Transfer piece = window;
            piece.offset = (tile.row * window.pitch) + tile.col;
            piece.data += (tile.row * window.data_pitch) + tile.col;
            piece.rows = tile.rows;
            piece.row_bytes = tile.cols;
            job.copy(piece);
        });
    };
    if (window.access == HET_ACCESS_READ) {
        processor_.store().write(matrix, rect, job.wait_context(), rows);
    } else {
        processor_.store().read(matrix, rect, job.wait_context(), rows);
    }
}

void Client::copy(Job &job) {
    const auto order = job.body<het_cmd_copy>();
    const Matrix matrix = memory(order.memory);
    const Rect rect{order.rect.row, order.rect.col, order.rect.rows, order.rect.cols};
    check_copy(order.memory, matrix->shape, rect, order.element_size);
    copy(job, *matrix, rect,
         {.access = job.head().op == HET_OP_UPLOAD ? HET_ACCESS_READ : HET_ACCESS_WRITE,
          .address = order.address,
          .pitch = order.pitch});
}

void Client::load(Job &job) {
    const auto load = job.body<het_cmd_load>();
    const bool cuda = load.language == DRM_HET_LANGUAGE_CUDA;
    if (load.language > DRM_HET_LANGUAGE_CUDA ||
        (processor_.hello().features & (cuda ? HET_FEATURE_CUDA : HET_FEATURE_OPENCL_C)) == 0) {
        throw Error(EOPNOTSUPP, "the device takes no source in language {}", load.language);
    }
    if (load.program == 0 || load.size == 0 || load.size > DRM_HET_MAX_SOURCE) {
        throw Error(EINVAL, "a program needs a number, and from 1 to {} bytes of source",
                    DRM_HET_MAX_SOURCE);
    }
    Budget::Charge while_reading = quota_->memory.take(load.size);
    Source source{cuda,
                  {load.entry, strnlen(load.entry, sizeof load.entry)},
                  std::string(load.size, '\0'),
                  {load.group[0], load.group[1], load.group[2]}};
    job.copy({.address = load.address,
              .row_bytes = load.size,
              .rows = 1,
              .pitch = load.size,
              .data = reinterpret_cast<std::byte *>(source.text.data()),
              .data_pitch = load.size});
    source.text.resize(strnlen(source.text.data(), load.size));
    source.text.shrink_to_fit();
    while_reading.reset();

    const auto made = std::make_shared<Program>(*this, std::move(source));
    std::optional<FifoLock::Guard> guard;
    runner_for(made.get(), guard, job.wait_context());
    const Lock lock(mutex_);
    if (!programs_.try_emplace(load.program, made).second) {
        throw Error(EEXIST, "the context already has a program {}", load.program);
    }
}

void Client::unload(std::uint64_t program) {
    const auto last_holder = this->program(program);
    const Lock lock(mutex_);
    programs_.erase(program);
}

Store::RunnerPtr Client::runner_for(Program *program, std::optional<FifoLock::Guard> &guard,
                                    const WaitContext &wait_context) {
    const auto live_worker = [this] {
        const Lock lock(mutex_);
        return worker_ && worker_->alive() ? worker_ : nullptr;
    };
    // On a discrete device, a built-in goes where the context's copies are.
    if (program == nullptr && (processor_.daemon()->discrete() == nullptr || !live_worker())) {
        return processor_.daemon();
    }
    guard.emplace(*run_lock_, wait_context);
    auto worker = live_worker();
    if (program == nullptr) {
        return worker ? Store::RunnerPtr(worker) : processor_.daemon();
    }
    if (!worker) {
        worker = processor_.start_worker(quota_, run_lock_, wait_context);
        const Lock lock(mutex_);
        worker_ = worker;
    }
    if (program->compiled_in != worker) {
        worker->compile(program->id, program->source, wait_context);
        program->compiled_in = worker;
    }
    return worker;
}

} // namespace het::devd
