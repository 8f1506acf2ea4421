// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/flow.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace het::core::cuda::ptx {
namespace {

using Blocks = std::vector<Block>;
using Indices = std::vector<std::size_t>;

constexpr std::size_t max_loop_depth = 16;

/// Keeps the blocks in `order`, which must include all their successors.
void rearrange(Blocks &blocks, const Indices &order) {
    Indices position(blocks.size() + 1, order.size());
    Blocks result;
    for (const std::size_t index : order) {
        position[index] = result.size();
        result.push_back(std::move(blocks[index]));
    }
    for (Block &block : result) {
        for (std::size_t &next : block.next) {
            next = position[next];
        }
    }
    blocks = std::move(result);
}

Indices reverse_postorder(const Blocks &blocks) {
    Indices order;
    Indices followed(blocks.size());
    std::vector<bool> seen(blocks.size() + 1);
    seen.front() = seen.back() = true;
    for (Indices stack{0}; !stack.empty();) {
        const std::size_t at = stack.back();
        if (followed[at] == blocks[at].next.size()) {
            order.push_back(at);
            stack.pop_back();
        } else if (const std::size_t next = blocks[at].next[followed[at]++]; !seen[next]) {
            seen[next] = true;
            stack.push_back(next);
        }
    }
    std::ranges::reverse(order);
    return order;
}

/// For blocks in reverse postorder: the heads of the loops that each is in, outermost first. It
/// leaves each loop's size in its head's `loop_end`.
std::vector<Indices> find_loops(Blocks &blocks) {
    std::vector<Indices> before(blocks.size() + 1);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        for (const std::size_t next : blocks[index].next) {
            before[next].push_back(index);
        }
    }
    std::vector<Indices> heads(blocks.size());
    for (std::size_t head = 0; head < blocks.size(); ++head) {
        Indices stack = before[head];
        std::erase_if(stack, [&](std::size_t from) { return from < head; });
        while (!stack.empty()) {
            const std::size_t at = stack.back();
            stack.pop_back();
            if (at < head || heads[at].size() > max_loop_depth) {
                throw Unreadable("a loop has two ways in, or is nested too deeply");
            }
            if (heads[at].empty() || heads[at].back() != head) {
                heads[at].push_back(head);
                ++blocks[head].loop_end;
                if (at != head) {
                    stack.insert(stack.end(), before[at].begin(), before[at].end());
                }
            }
        }
    }
    return heads;
}

void gather_loops(Blocks &blocks) {
    auto keys = find_loops(blocks);
    Indices order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    for (const std::size_t index : order) {
        keys[index].push_back(index);
    }
    std::ranges::sort(order, [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
    rearrange(blocks, order);
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        blocks[index].loop_end += blocks[index].loop_end != 0 ? index : 0;
    }
}

/// A choice decides on the blocks up to where its ways meet again. A jump back to a loop's head
/// counts as one to just after the loop, so that all lead forward.
void find_joins(Blocks &blocks) {
    for (std::size_t index = blocks.size(); index-- > 0;) {
        Block &block = blocks[index];
        const auto ahead = [&](std::size_t to) { return to > index ? to : blocks[to].loop_end; };
        std::size_t join = ahead(block.next.front());
        for (const std::size_t next : block.next) {
            for (std::size_t other = ahead(next); other != join;) {
                std::size_t &earlier = other < join ? other : join;
                earlier = blocks[earlier].decides_to;
            }
        }
        block.decides_from = index + 1;
        block.decides_to = join;
    }
}

using Writers = std::vector<std::vector<Instruction *>>;

Writers writers_of(Function &function) {
    Writers writers(function.slots.size());
    for (Block &block : function.blocks) {
        for (Instruction &instruction : block.instructions) {
            for (const Slot result : instruction.results) {
                writers[result].push_back(&instruction);
            }
        }
    }
    return writers;
}

/// Marks the comparisons from which logic alone leads to the predicates in `stack`.
void mark_comparisons(Writers writers, std::vector<Slot> stack) {
    while (!stack.empty()) {
        const Slot slot = stack.back();
        stack.pop_back();
        for (Instruction *writer : std::exchange(writers[slot], {})) {
            writer->ends_loop = writer->op == Op::compare;
            if (writer->type.bits == 1) {
                stack.insert(stack.end(), writer->sources.begin(), writer->sources.end());
            }
        }
    }
}

/// A choice that can leave a loop decides on all of that loop. Returns their predicates.
std::vector<Slot> find_exits(Blocks &blocks) {
    std::vector<Slot> predicates;
    Indices heads;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        Block &block = blocks[index];
        std::erase_if(heads, [&](std::size_t head) { return blocks[head].loop_end <= index; });
        if (block.loop_end != 0) {
            heads.push_back(index);
        }
        if (heads.empty() || !block.choice) {
            continue;
        }
        const std::size_t head = heads.back();
        const std::size_t end = blocks[head].loop_end;
        if (std::ranges::min(block.next) < head || std::ranges::max(block.next) >= end) {
            predicates.push_back(*block.choice);
            block.decides_from = head;
            block.decides_to = end;
        }
    }
    return predicates;
}

} // namespace

void structure(Function &function) {
    Blocks &blocks = function.blocks;
    rearrange(blocks, reverse_postorder(blocks));
    gather_loops(blocks);
    find_joins(blocks);
    Writers writers = writers_of(function);
    for (Slot slot = 0; slot < writers.size(); ++slot) {
        if (writers[slot].size() > 1 || (writers[slot].size() == 1 && writers[slot][0]->guard)) {
            function.carried.push_back(slot);
        }
    }
    mark_comparisons(std::move(writers), find_exits(blocks));
}

} // namespace het::core::cuda::ptx
