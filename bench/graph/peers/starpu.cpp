// SPDX-License-Identifier: MIT
// Tasks are filled in directly, which is quicker than starpu_task_insert().
#include "peer.hpp"

#include <starpu.h>

#include <cstdlib>
#include <system_error>
#include <vector>

namespace peer {
namespace {

void check(int result) {
    if (result != 0) {
        throw std::system_error(-result, std::generic_category(), "StarPU");
    }
}

Cell &cell_in(void *buffer) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): StarPU keeps addresses as integers
    return *reinterpret_cast<Cell *>(STARPU_VARIABLE_GET_PTR(buffer));
}

starpu_codelet codelet(starpu_cpu_func_t body, int buffers, starpu_data_access_mode first_mode) {
    starpu_codelet result;
    starpu_codelet_init(&result);
    result.cpu_funcs[0] = body;
    result.nbuffers = buffers;
    for (int index = 0; index < buffers; ++index) {
        result.modes[index] = index == 0 ? first_mode : STARPU_R;
    }
    return result;
}

template <int Inputs> void relax_task(void **buffers, void * /*argument*/) {
    std::uint64_t sum = 1;
    for (int index = 1; index <= Inputs; ++index) {
        sum += cell_in(buffers[index]).value;
    }
    cell_in(buffers[0]).value = sum;
}

starpu_task *task_of(starpu_codelet &codelet) {
    starpu_task *const task = starpu_task_create();
    task->cl = &codelet;
    return task;
}

/// Each cell is a datum of its own.
class Handles {
public:
    explicit Handles(std::span<Cell> cells) : handles_(cells.size()) {
        for (std::size_t i = 0; i < cells.size(); ++i) {
            starpu_variable_data_register(&handles_[i], STARPU_MAIN_RAM,
                                          reinterpret_cast<std::uintptr_t>(&cells[i]),
                                          sizeof(Cell));
        }
    }
    Handles(const Handles &) = delete;
    Handles &operator=(const Handles &) = delete;
    ~Handles() {
        for (starpu_data_handle_t handle : handles_) {
            starpu_data_unregister(handle);
        }
    }

    starpu_data_handle_t operator[](std::size_t i) const { return handles_[i]; }

private:
    std::vector<starpu_data_handle_t> handles_;
};

class StarPu final : public Runtime {
public:
    StarPu(unsigned threads, const std::string &policy) {
        setenv("STARPU_SILENT", "1", 1);
        setenv("STARPU_WORKERS_GETBIND", "1", 1); // stay within the affinity mask, as the others do
        starpu_conf conf;
        check(starpu_conf_init(&conf));
        conf.sched_policy_name = policy.empty() ? nullptr : policy.c_str();
        conf.ncpus = static_cast<int>(threads);
        conf.ncuda = conf.nopencl = 0;
        check(starpu_init(&conf));
    }
    ~StarPu() override { starpu_shutdown(); }

    void independent(std::size_t jobs) override {
        for (std::size_t job = 0; job < jobs; ++job) {
            check(starpu_task_submit(task_of(count_)));
        }
        check(starpu_task_wait_for_all());
    }

    void one_by_one(std::size_t jobs) override {
        for (std::size_t job = 0; job < jobs; ++job) {
            starpu_task *const task = task_of(count_);
            task->synchronous = 1;
            check(starpu_task_submit(task));
        }
    }

    void chain(Cell &cell, std::size_t jobs) override {
        const Handles handles({&cell, 1});
        for (std::size_t job = 0; job < jobs; ++job) {
            add(handles[0]);
        }
        check(starpu_task_wait_for_all());
    }

    void elements(std::span<Cell> cells) override {
        const Handles handles(cells);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            add(handles[i]);
        }
        check(starpu_task_wait_for_all());
    }

    void stencil(Grid &grid, std::size_t steps, const Hold *hold) override {
        const std::array rows{Handles(grid[0]), Handles(grid[1])};
        // Data that the program has acquired keeps tasks waiting, as a blocked task would.
        for (std::size_t i = 0; hold != nullptr && i < width; ++i) {
            check(starpu_data_acquire(rows[0][i], STARPU_RW));
        }
        for (std::size_t step = 0; step < steps; ++step) {
            for (std::size_t i = 0; i < width; ++i) {
                starpu_task *const task = task_of(last(i) - first(i) == 2 ? inner_ : edge_);
                task->handles[0] = rows[(step + 1) % 2][i];
                for (std::size_t from = first(i); from <= last(i); ++from) {
                    task->handles[1 + from - first(i)] = rows[step % 2][from];
                }
                check(starpu_task_submit(task));
            }
        }
        if (hold != nullptr) {
            hold->release();
            for (std::size_t i = 0; i < width; ++i) {
                starpu_data_release(rows[0][i]);
            }
        }
        check(starpu_task_wait_for_all());
    }

private:
    void add(starpu_data_handle_t handle) {
        starpu_task *const task = task_of(add_);
        task->handles[0] = handle;
        check(starpu_task_submit(task));
    }

    starpu_codelet count_ = codelet([](void **, void *) { count_job(); }, 0, STARPU_NONE);
    starpu_codelet add_ =
        codelet([](void **buffers, void *) { ++cell_in(buffers[0]).value; }, 1, STARPU_RW);
    starpu_codelet edge_ = codelet(relax_task<2>, 3, STARPU_W);
    starpu_codelet inner_ = codelet(relax_task<3>, 4, STARPU_W);
};

} // namespace

std::unique_ptr<Runtime> start(unsigned threads, const std::string &policy) {
    return std::make_unique<StarPu>(threads, policy);
}

} // namespace peer
