// SPDX-License-Identifier: MIT
#include "peer.hpp"

namespace peer {
namespace {

class OpenMp final : public Runtime {
public:
    explicit OpenMp(unsigned threads) : threads_(threads) {}

    void independent(std::size_t jobs) override {
#pragma omp parallel num_threads(threads_)
#pragma omp single
        for (std::size_t job = 0; job < jobs; ++job) {
#pragma omp task
            count_job();
        }
    }

    void one_by_one(std::size_t jobs) override {
#pragma omp parallel num_threads(threads_)
#pragma omp single
        for (std::size_t job = 0; job < jobs; ++job) {
#pragma omp task
            count_job();
#pragma omp taskwait
        }
    }

    void chain(Cell &cell, std::size_t jobs) override {
        Cell *const datum = &cell;
#pragma omp parallel num_threads(threads_)
#pragma omp single
        for (std::size_t job = 0; job < jobs; ++job) {
#pragma omp task depend(inout : datum[0])
            ++datum->value;
        }
    }

    void elements(std::span<Cell> cells) override {
#pragma omp parallel num_threads(threads_)
#pragma omp single
        for (Cell &cell : cells) {
            Cell *const datum = &cell;
#pragma omp task depend(inout : datum[0])
            ++datum->value;
        }
    }

    void stencil(Grid &grid, std::size_t steps, const Hold *hold) override {
#pragma omp parallel num_threads(threads_)
#pragma omp single
        {
            if (hold != nullptr) {
                [[maybe_unused]] const Cell *const row = grid[0].data();
#pragma omp task depend(iterator(std::size_t i = 0 : width), inout : row[i])
                hold->block();
            }
            for (std::size_t step = 0; step < steps; ++step) {
                const Cell *const from = grid[step % 2].data();
                Cell *const to = grid[(step + 1) % 2].data();
                for (std::size_t i = 0; i < width; ++i) {
#pragma omp task depend(in : from[first(i)], from[i], from[last(i)]) depend(out : to[i])
                    relax({from + first(i), from + last(i) + 1}, to[i]);
                }
            }
            if (hold != nullptr) {
                hold->release();
            }
        }
    }

private:
    unsigned threads_;
};

} // namespace

std::unique_ptr<Runtime> start(unsigned threads, const std::string & /*policy*/) {
    return std::make_unique<OpenMp>(threads);
}

} // namespace peer
