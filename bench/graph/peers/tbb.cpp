// SPDX-License-Identifier: MIT
// oneTBB infers no dependencies: it is told the edges, and no more of them than are needed.
#include "peer.hpp"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

#include <deque>

namespace peer {
namespace {

namespace flow = tbb::flow;
using Message = flow::continue_msg;

class Tbb final : public Runtime {
public:
    explicit Tbb(unsigned threads)
        : limit_(tbb::global_control::max_allowed_parallelism, threads) {}

    void independent(std::size_t jobs) override {
        tbb::task_group group;
        for (std::size_t job = 0; job < jobs; ++job) {
            group.run([] { count_job(); });
        }
        group.wait();
    }

    void one_by_one(std::size_t jobs) override {
        tbb::task_group group;
        for (std::size_t job = 0; job < jobs; ++job) {
            group.run([] { count_job(); });
            group.wait();
        }
    }

    void chain(Cell &cell, std::size_t jobs) override {
        flow::graph graph;
        std::deque<flow::continue_node<Message>> nodes;
        for (std::size_t job = 0; job < jobs; ++job) {
            nodes.emplace_back(graph, [&cell](Message) { ++cell.value; });
            if (job > 0) {
                flow::make_edge(nodes[job - 1], nodes[job]);
            }
        }
        nodes.front().try_put({});
        graph.wait_for_all();
    }

    void elements(std::span<Cell> cells) override {
        tbb::task_group group;
        for (Cell &cell : cells) {
            group.run([&cell] { ++cell.value; });
        }
        group.wait();
    }

    void stencil(Grid &grid, std::size_t steps, const Hold *hold) override {
        flow::graph graph;
        std::deque<flow::continue_node<Message>> nodes;
        for (std::size_t step = 0; step < steps; ++step) {
            for (std::size_t i = 0; i < width; ++i) {
                auto &node =
                    nodes.emplace_back(graph, [&grid, step, i](Message) { relax(grid, step, i); });
                for (std::size_t from = first(i); step > 0 && from <= last(i); ++from) {
                    flow::make_edge(nodes[((step - 1) * width) + from], node);
                }
            }
        }
        if (hold != nullptr) { // a flow graph waits until it is sent a message
            hold->release();
        }
        for (std::size_t i = 0; i < width; ++i) {
            nodes[i].try_put({});
        }
        graph.wait_for_all();
    }

private:
    tbb::global_control limit_;
};

} // namespace

std::unique_ptr<Runtime> start(unsigned threads, const std::string & /*policy*/) {
    return std::make_unique<Tbb>(threads);
}

} // namespace peer
