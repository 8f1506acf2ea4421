// SPDX-License-Identifier: MIT
#include "client.hpp"

#include "base/tiling.hpp"
#include "het_accel_job.h"

namespace het::devd {
namespace {

/// A copy checks for cancellation after this many bytes.
constexpr std::uint64_t piece_bytes = HET_MAX_MAP_SIZE;
/// Work-items a second, until a program has been timed.
constexpr double first_item_rate = 1e5;
/// Each memory is a mapping once a worker has it, and a process may have about 65,000.
constexpr std::size_t max_memories = 16384;

template <class Map> auto find_in(const Map &map, std::uint64_t number, const char *what) {
    const auto found = map.find(number);
    if (found == map.end()) {
        throw Error(ENOENT, "the context has no {} {}", what, number);
    }
    return found->second;
}

/// Does `whole` in pieces, of which none has more than piece_bytes.
void copy_in_pieces(Job &job, const Transfer &whole) {
    const core::Tiling tiles({0, 0, whole.rows, whole.row_bytes}, piece_bytes);
    for (std::size_t index = 0; index < tiles.count(); ++index) {
        job.wait_context().check();
        const Rect tile = tiles[index];
        Transfer piece = whole;
        piece.offset = (tile.row * whole.pitch) + tile.col;
        piece.data += (tile.row * whole.data_pitch) + tile.col;
        piece.rows = tile.rows;
        piece.row_bytes = tile.cols;
        const auto start = core::Clock::now();
        job.copy(piece);
        job.account(core::Clock::now() - start, index + 1 < tiles.count());
    }
}

} // namespace

Client::Program::Program(Client &client, Source text)
    : id(client.processor_.store().new_id()), source(std::move(text)),
      charge(client.processor_.budget().take(source.text.size() + bookkeeping_bytes)),
      own_charge(client.budget_.take(source.text.size() + bookkeeping_bytes)),
      estimator(first_item_rate) {}

Client::Program::~Program() {
    if (compiled_in) {
        compiled_in->drop(id);
    }
}

Client::Client(Processor &processor)
    : processor_(processor), charge_(processor.budget().take(bookkeeping_bytes)),
      budget_(processor.options().context_bytes, ENOMEM, "the context", "bytes") {}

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
    if (type >= core::types.size() || element_size == 0 ||
        (type != HET_OPAQUE && element_size != core::types.at(type).size)) {
        throw Error(EINVAL, "type {} has no elements of {} bytes", type, element_size);
    }
    return std::make_shared<Store::Matrix>(
        processor_.store(), Shape{static_cast<core::Type>(type), element_size, rows, cols},
        budget_);
}

void Client::alloc(const het_cmd_alloc &alloc) {
    const Matrix matrix = make_matrix(alloc.type, alloc.element_size, alloc.rows, alloc.cols);
    const Lock lock(mutex_);
    if (memories_.size() >= max_memories) {
        throw Error(ENOMEM, "a context has at most {} memories", max_memories);
    }
    if (!memories_.try_emplace(alloc.memory, matrix).second) {
        throw Error(EEXIST, "the context already has a memory {}", alloc.memory);
    }
}

void Client::free(std::uint64_t memory) {
    const Matrix last_holder = this->memory(memory);
    const Lock lock(mutex_);
    memories_.erase(memory);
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
        copy_in_pieces(job, window);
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
    const Shape &shape = matrix->shape;
    const Rect rect{order.rect.row, order.rect.col, order.rect.rows, order.rect.cols};
    if (order.element_size != shape.element_size) {
        throw Error(EINVAL, "memory {} has elements of {} bytes, not {}", order.memory,
                    shape.element_size, order.element_size);
    }
    if (!core::contains(shape.whole(), rect)) {
        throw Error(ERANGE, "{}x{} at row {}, column {} lies outside the {}x{} memory {}",
                    rect.rows, rect.cols, rect.row, rect.col, shape.rows, shape.cols, order.memory);
    }
    if (rect.empty()) {
        throw Error(EINVAL, "the rectangle to copy is empty");
    }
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
    Budget::Charge while_reading = processor_.budget().take(load.size);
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
        worker = processor_.start_worker(run_lock_, wait_context);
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
