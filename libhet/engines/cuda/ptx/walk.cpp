// SPDX-License-Identifier: MIT
#include "engines/cuda/ptx/walk.hpp"

#include "engines/cuda/ptx/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace het::core::cuda::ptx {
namespace {

/// Enough for a counter that doubles or halves through 64 bits.
constexpr int max_turns = 70;

/// Control on its way to a block.
struct Path {
    double weight = 0;          ///< how many times the work-item comes this way
    std::vector<Value> carried; ///< of Function::carried
};

void merge(Path &into, Path other) {
    if (into.weight == 0) {
        into = std::move(other);
    } else if (other.weight != 0) {
        into.weight += other.weight;
        std::ranges::transform(into.carried, other.carried, into.carried.begin(), either);
    }
}

using Exits = std::vector<std::pair<std::size_t, Path>>;

/// What one turn of a loop came to.
struct Turn {
    std::size_t head, end;
    Path again;
    Exits exits;
    std::vector<double> gaps; ///< of the comparisons that could have ended it
};

/// From three turns in a row: how many more are sure to come before a comparison could change.
double sure_turns(const Turn &first, const Turn &second, const Turn &third) {
    if (first.gaps.size() != third.gaps.size() || second.gaps.size() != third.gaps.size()) {
        return 0;
    }
    double least = HUGE_VAL;
    for (std::size_t index = 0; index < third.gaps.size(); ++index) {
        const double gap = third.gaps[index];
        const double step = gap - second.gaps[index];
        if (step != second.gaps[index] - first.gaps[index]) {
            return 0;
        }
        if (step != 0 && gap * step <= 0) {
            least = std::min(least, std::ceil(-gap / step) - 1);
        }
    }
    return least < 0x1p53 ? least : 0;
}

/// Where the third of three turns leads after `turns` more. Only what moves evenly stays known.
Path extrapolate(const Turn &first, const Turn &second, const Turn &third, double turns) {
    Path path = third.again;
    for (std::size_t index = 0; index < path.carried.size(); ++index) {
        const Value &oldest = first.again.carried[index];
        const Value &older = second.again.carried[index];
        Value &value = path.carried[index];
        const std::uint64_t step = value.bits - older.bits;
        // The low half is enough for the test: a counter of 32 bits may have wrapped.
        value.known &= oldest.known && older.known &&
                       static_cast<std::uint32_t>(step - (older.bits - oldest.bits)) == 0;
        value.bits += step * static_cast<std::uint64_t>(turns);
    }
    return path;
}

class Walker {
public:
    Walker(const Function &function, std::vector<Value> slots, std::int64_t &budget)
        : function_(function), blocks_(function.blocks), slots_(std::move(slots)), budget_(budget),
          waiting_(blocks_.size()), diverged_(blocks_.size()) {}

    std::optional<Traits> run() {
        budget_ -= std::ssize(slots_) / 8;
        turn(0, blocks_.size(), {1, std::vector<Value>(function_.carried.size())});
        if (budget_ < 0) {
            return std::nullopt;
        }
        counts_.nesting = nesting();
        return counts_;
    }

private:
    Turn turn(std::size_t head, std::size_t end, Path path) {
        Turn result{head, end};
        waiting_[head] = std::move(path);
        for (std::size_t at = head; at < end && budget_ >= 0; --budget_) {
            const bool inner_loop = at != head && blocks_[at].loop_end != 0;
            if (Path here = std::exchange(waiting_[at], {}); here.weight != 0 && inner_loop) {
                for (auto &[to, exit] : loop(at, here)) {
                    send(result, to, std::move(exit));
                }
            } else if (here.weight != 0) {
                run_block(at, std::move(here), result);
            }
            at = inner_loop ? blocks_[at].loop_end : at + 1;
        }
        return result;
    }

    void send(Turn &turn, std::size_t to, Path path) {
        if (to == turn.head) {
            merge(turn.again, std::move(path));
        } else if (to > turn.head && to < turn.end) {
            merge(waiting_[to], std::move(path));
        } else {
            turn.exits.emplace_back(to, std::move(path));
        }
    }

    /// Takes turns one by one until their steps show, and then leaps to just before the last.
    Exits loop(std::size_t head, const Path &entry) {
        const std::size_t end = blocks_[head].loop_end;
        const Traits before = counts_;
        std::vector<Turn> recent;
        Path path = entry;
        for (int count = 0; count < max_turns; ++count) {
            Turn &latest = recent.emplace_back(turn(head, end, path));
            if (latest.again.weight == 0) {
                return std::move(latest.exits);
            }
            path = latest.again;
            if (!latest.exits.empty()) {
                break;
            }
            if (recent.size() < 3) {
                continue;
            }
            if (const double turns = sure_turns(recent[0], recent[1], latest); turns < 2) {
                recent.erase(recent.begin());
            } else {
                // The middle turn is their mean, even if an inner loop grows from turn to turn.
                Path middle = extrapolate(recent[0], recent[1], latest, std::floor(turns / 2));
                middle.weight *= turns;
                if (!turn(head, end, std::move(middle)).exits.empty()) {
                    break;
                }
                path = extrapolate(recent[0], recent[1], latest, turns);
                recent.clear();
            }
        }
        counts_ = before;
        return one_turn_of_many(head, entry, path);
    }

    /// For a loop of unknown length. `later` is what some later turn starts with.
    Exits one_turn_of_many(std::size_t head, Path entry, const Path &later) {
        const std::size_t end = blocks_[head].loop_end;
        for (std::size_t at = head; at < end; ++at) {
            budget_ -= std::ssize(blocks_[at].instructions);
            for (const Instruction &instruction : blocks_[at].instructions) {
                for (const Slot slot : instruction.results) {
                    const auto found = std::ranges::lower_bound(function_.carried, slot);
                    if (found != function_.carried.end() && *found == slot) {
                        const auto index = found - function_.carried.begin();
                        entry.carried[index].known = false;
                        entry.carried[index].varying |= later.carried[index].varying;
                    }
                }
            }
        }
        counts_.exact = false;
        Exits exits = turn(head, end, entry).exits;
        double left = 0;
        for (const auto &[to, exit] : exits) {
            left += exit.weight;
        }
        for (auto &[to, exit] : exits) {
            exit.weight *= entry.weight / left;
        }
        return exits;
    }

    void run_block(std::size_t at, Path path, Turn &turn) {
        const Block &block = blocks_[at];
        budget_ -= std::ssize(block.instructions) +
                   (std::ssize(block.next) * (1 + (std::ssize(path.carried) / 8)));
        for (std::size_t index = 0; index < path.carried.size(); ++index) {
            slots_[function_.carried[index]] = path.carried[index];
        }
        for (const Instruction &instruction : block.instructions) {
            if (const auto gap =
                    instruction.ends_loop ? gap_of(instruction, slots_) : std::nullopt) {
                turn.gaps.push_back(*gap);
            }
            execute(instruction, path.weight);
        }
        for (std::size_t index = 0; index < path.carried.size(); ++index) {
            path.carried[index] = slots_[function_.carried[index]];
        }

        const Value choice = block.choice ? slots_[*block.choice] : Value{.known = true};
        const std::size_t taken = block.next.size() == 2
                                      ? choice.bits & 1U
                                      : static_cast<std::uint32_t>(choice.bits) % block.next.size();
        const bool checks_bounds =
            choice.known && block.next.size() == 2 && only_returns(block.next[1 - taken]);
        if (choice.varying && !checks_bounds) {
            counts_.branches += path.weight;
            diverged_[at] = true;
        }
        if (choice.known) {
            send(turn, block.next[taken], std::move(path));
            return;
        }
        path.weight /= static_cast<double>(block.next.size());
        for (const std::size_t to : block.next) {
            send(turn, to, path);
        }
    }

    [[nodiscard]] bool only_returns(std::size_t at) const {
        return at == blocks_.size() || (blocks_[at].instructions.empty() && !blocks_[at].choice &&
                                        blocks_[at].next.front() == blocks_.size());
    }

    void execute(const Instruction &instruction, double weight) {
        Value guard{.known = true};
        if (instruction.guard) {
            guard = slots_[instruction.guard->slot];
            if (guard.known && ((guard.bits & 1U) != 0) == instruction.guard->negated) {
                return;
            }
        }
        count(instruction, guard.known ? weight : weight / 2);
        Value result = evaluate(instruction, slots_);
        result.varying |= guard.varying;
        for (const Slot slot : instruction.results) {
            slots_[slot] = guard.known ? result : either(slots_[slot], result);
        }
    }

    void count(const Instruction &instruction, double weight) {
        counts_.flops += weight * instruction.flops;
        counts_.float64 |= instruction.float64;
        counts_.exact &= instruction.op != Op::hidden;
        if (instruction.op == Op::barrier) {
            counts_.barriers += weight;
        } else if (instruction.op == Op::atomic && in_global_memory(instruction)) {
            counts_.atomics += weight;
            counts_.bytes += 2 * weight * instruction.bytes;
        } else if ((instruction.op == Op::load || instruction.op == Op::store) &&
                   in_global_memory(instruction)) {
            counts_.bytes += weight * instruction.bytes;
        }
    }

    [[nodiscard]] bool in_global_memory(const Instruction &access) const {
        return access.space == Space::global ||
               (access.space == Space::generic && !access.sources.empty() &&
                !slots_[access.sources.front()].on_chip);
    }

    /// The most diverging choices that any one block hangs on. A loop's exits count as one.
    [[nodiscard]] unsigned nesting() const {
        std::vector<std::pair<std::size_t, std::size_t>> spans;
        for (std::size_t at = 0; at < blocks_.size(); ++at) {
            if (diverged_[at]) {
                spans.emplace_back(blocks_[at].decides_from, blocks_[at].decides_to);
            }
        }
        std::ranges::sort(spans);
        spans.erase(std::ranges::unique(spans).begin(), spans.end());
        std::vector<int> depths(blocks_.size() + 1);
        for (const auto &[from, to] : spans) {
            ++depths[from];
            --depths[to];
        }
        std::partial_sum(depths.begin(), depths.end(), depths.begin());
        return static_cast<unsigned>(std::ranges::max(depths));
    }

    const Function &function_;
    const std::vector<Block> &blocks_;
    std::vector<Value> slots_;
    std::int64_t &budget_;
    std::vector<Path> waiting_; ///< for each block ahead
    std::vector<bool> diverged_;
    Traits counts_;
};

} // namespace

std::optional<Traits> walk(const Function &function, std::vector<Value> slots,
                           std::int64_t &budget) {
    return Walker(function, std::move(slots), budget).run();
}

} // namespace het::core::cuda::ptx
