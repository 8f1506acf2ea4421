// SPDX-License-Identifier: MIT
#include "peer.hpp"

#include <het/het.hpp>

namespace peer {
namespace {

using het::In;
using het::InOut;
using het::Item;
using het::Out;

class Het final : public Runtime {
public:
    void independent(std::size_t jobs) override {
        for (std::size_t job = 0; job < jobs; ++job) {
            context_.submit(count_, 1);
        }
        context_.wait();
    }

    void one_by_one(std::size_t jobs) override {
        for (std::size_t job = 0; job < jobs; ++job) {
            context_.submit(count_, 1).wait();
        }
    }

    void chain(Cell &cell, std::size_t jobs) override {
        const het::Buffer buffer(context_, std::span(&cell, 1));
        for (std::size_t job = 0; job < jobs; ++job) {
            context_.submit(add_, 1, buffer);
        }
        context_.wait();
    }

    void elements(std::span<Cell> cells) override {
        const het::Buffer buffer(context_, cells);
        for (std::size_t i = 0; i < cells.size(); ++i) {
            context_.submit(add_, 1, buffer.tile(0, i, 1, 1));
        }
        context_.wait();
    }

    void stencil(Grid &grid, std::size_t steps, const Hold *hold) override {
        const std::array buffers{het::Buffer(context_, grid[0]), het::Buffer(context_, grid[1])};
        if (hold != nullptr) {
            context_.submit(het::cpu_kernel("block", [hold](Item, InOut<Cell>) { hold->block(); }),
                            1, buffers[0]);
        }
        for (std::size_t step = 0; step < steps; ++step) {
            for (std::size_t i = 0; i < width; ++i) {
                context_.submit(relax_, 1,
                                buffers[step % 2].tile(0, first(i), 1, last(i) - first(i) + 1),
                                buffers[(step + 1) % 2].tile(0, i, 1, 1));
            }
        }
        if (hold != nullptr) {
            hold->release();
        }
        context_.wait();
    }

private:
    het::Context context_;
    het::Kernel<> count_ = het::cpu_kernel("count", [](Item) { count_job(); });
    het::Kernel<InOut<Cell>> add_ =
        het::cpu_kernel("add", [](Item, InOut<Cell> cell) { ++cell[0].value; });
    het::Kernel<In<Cell>, Out<Cell>> relax_ =
        het::cpu_kernel("relax", [](Item, In<Cell> around, Out<Cell> result) {
            relax({around.data(), around.size()}, result[0]);
        });
};

} // namespace

/// The number of threads that the others are given is het's default.
std::unique_ptr<Runtime> start(unsigned /*threads*/, const std::string & /*policy*/) {
    return std::make_unique<Het>();
}

} // namespace peer
