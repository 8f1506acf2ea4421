// SPDX-License-Identifier: MIT
// What each task runtime's program must provide. They are separate programs because StarPU's idle
// workers spin, and would slow whichever runtime came next.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace peer {

/// A job's datum, on a cache line of its own.
struct alignas(64) Cell {
    std::uint64_t value = 0;
};

constexpr std::size_t width = 16;

/// The stencil's two buffers. Step s reads number s % 2 and writes the other.
using Grid = std::array<std::array<Cell, width>, 2>;

/// The stencil's job for column i reads from first(i) to last(i).
constexpr std::size_t first(std::size_t i) { return i > 0 ? i - 1 : i; }
constexpr std::size_t last(std::size_t i) { return i + 1 < width ? i + 1 : i; }

inline void relax(std::span<const Cell> around, Cell &result) {
    std::uint64_t sum = 1;
    for (const Cell &cell : around) {
        sum += cell.value;
    }
    result.value = sum;
}

inline void relax(Grid &grid, std::size_t step, std::size_t i) {
    relax(std::span(grid[step % 2]).subspan(first(i), last(i) - first(i) + 1),
          grid[(step + 1) % 2][i]);
}

/// All that a job without data does, so that it can be shown to have run.
void count_job();

/// A job that comes before all of a stencil's and keeps them pending.
struct Hold {
    std::function<void()> block;   ///< that job's body
    std::function<void()> release; ///< to be called once all are submitted
};

/// Each call builds a graph, runs it and tears it down.
class Runtime {
public:
    Runtime() = default;
    Runtime(const Runtime &) = delete;
    Runtime &operator=(const Runtime &) = delete;
    virtual ~Runtime() = default;

    /// Each job calls count_job().
    virtual void independent(std::size_t jobs) = 0;
    /// The same, but each is waited for before the next is submitted.
    virtual void one_by_one(std::size_t jobs) = 0;
    /// Each job adds 1 to the cell.
    virtual void chain(Cell &cell, std::size_t jobs) = 0;
    /// One job adds 1 to each cell.
    virtual void elements(std::span<Cell> cells) = 0;
    /// `hold` may be null.
    virtual void stencil(Grid &grid, std::size_t steps, const Hold *hold) = 0;
};

/// Each program defines this. Only StarPU has a `policy`.
std::unique_ptr<Runtime> start(unsigned threads, const std::string &policy);

} // namespace peer
