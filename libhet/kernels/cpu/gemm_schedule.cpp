// SPDX-License-Identifier: MIT
// c is cut into sections, and k into slabs. In each round, the cores pack one slab of a and b for
// one section, and then multiply the section's blocks, which they take as they become free. There
// is no barrier: rounds use two buffers by turns, and a task waits only for those whose results it
// needs.
#include "kernels/cpu/gemm_schedule.hpp"

#include "base/spin.hpp"
#include "kernels/cpu/workspace.hpp"

#include <atomic>
#include <cmath>

namespace het::core::cpu {
namespace {

using namespace std::chrono_literals;

/// A length in nearly equal pieces, each but the last a multiple of `unit`.
class Cut {
public:
    Cut(std::size_t length, std::size_t longest, std::size_t unit)
        : length_(length), unit_(unit), units_(ceil_div(length, unit)),
          count_(std::max<std::size_t>(ceil_div(units_, std::max<std::size_t>(longest / unit, 1)),
                                       1)) {}

    [[nodiscard]] std::size_t count() const { return count_; }
    [[nodiscard]] std::size_t longest() const { return ceil_div(units_, count_) * unit_; }
    [[nodiscard]] std::size_t begin(std::size_t index) const {
        return std::min(units_ * index / count_ * unit_, length_);
    }
    [[nodiscard]] std::size_t size(std::size_t index) const {
        return begin(index + 1) - begin(index);
    }

private:
    std::size_t length_, unit_, units_, count_;
};

/// Counts finished tasks.
class alignas(64) Progress {
public:
    void advance() {
        ++done_;
        done_.notify_all();
    }
    void await(std::size_t count) const {
        if (!spin_until(200us, [&] { return done_ >= count; })) {
            for (unsigned seen = done_; seen < count; seen = done_) {
                done_.wait(seen);
            }
        }
    }

private:
    std::atomic<unsigned> done_{0};
};

/// Larger sections pack a and b fewer times, and need more memory.
std::size_t section_side(unsigned width) {
    return std::min<std::size_t>(1024 * static_cast<std::size_t>(std::ceil(std::sqrt(width))),
                                 4096);
}

/// The largest blocks that give each core several, so that a slow core delays the others little.
std::pair<Cut, Cut> cut_into_blocks(std::size_t rows, std::size_t cols,
                                    const GemmSteps::Sizes &sizes, unsigned width) {
    // A block's part of b stays in the second-level cache.
    std::size_t height = 384;
    std::size_t length = 256;
    for (;;) {
        const Cut down(rows, height, sizes.tile_rows);
        const Cut across(cols, length, sizes.tile_cols);
        if (width == 1 || down.count() * across.count() >= 3UL * width ||
            std::max(height, length) <= 64) {
            return {down, across};
        }
        (height > length ? height : length) /= 2;
    }
}

/// Smaller parts balance the packing better, and read memory in shorter runs.
constexpr std::size_t widest_packed_part = 256;

class Schedule {
public:
    Schedule(const Product &product, const GemmSteps &steps, unsigned width)
        : steps_(steps), sizes_(steps.sizes),
          rows_(product.c.rows, section_side(width), sizes_.tile_rows),
          cols_(product.c.cols, section_side(width), sizes_.tile_cols),
          slabs_(product.alpha == 0 ? 0 : product.a.cols, sizes_.most_depth, 1),
          blocks_(cut_into_blocks(rows_.longest(), cols_.longest(), sizes_, width)),
          a_parts_(rows_.longest(),
                   std::min<std::size_t>(rows_.longest() / width, widest_packed_part),
                   sizes_.tile_rows),
          b_parts_(cols_.longest(),
                   std::min<std::size_t>(cols_.longest() / width, widest_packed_part),
                   sizes_.tile_cols),
          narrow_(size_of(product.c.type) < sizes_.element_size),
          workspace_((2 * buffer_bytes()) + (narrow_ ? blocks() * sums_bytes() : 0)),
          rounds_of_block_(blocks()) {}

    [[nodiscard]] std::size_t tasks() const {
        return rows_.count() * cols_.count() * slabs_.count() * (packs() + blocks());
    }

    /// Every task before it must have begun.
    void run(std::size_t task) {
        const std::size_t number = task / (packs() + blocks());
        const std::size_t index = task % (packs() + blocks());
        const std::size_t down = number / slabs_.count() / cols_.count();
        const std::size_t across = number / slabs_.count() % cols_.count();
        const Round round{
            {rows_.begin(down), cols_.begin(across), rows_.size(down), cols_.size(across)},
            number % slabs_.count(),
            workspace_.data() + (number % 2 * buffer_bytes())};
        Buffer &buffer = buffers_.at(number % 2);
        if (index < packs()) {
            buffer.multiplied.await(number / 2 * blocks());
            pack(round, index);
            buffer.packed.advance();
            return;
        }
        Progress &block = rounds_of_block_[index - packs()];
        buffer.packed.await(((number / 2) + 1) * packs());
        block.await(number);
        multiply(round, index - packs());
        block.advance();
        buffer.multiplied.advance();
    }

private:
    struct Round {
        Rect section;
        std::size_t slab;
        std::byte *buffer;
    };
    struct Buffer {
        Progress packed, multiplied;
    };

    [[nodiscard]] std::size_t packs() const { return a_parts_.count() + b_parts_.count(); }
    [[nodiscard]] std::size_t blocks() const {
        return blocks_.first.count() * blocks_.second.count();
    }
    /// A buffer holds the packed rows of a, and then the columns of b.
    [[nodiscard]] std::size_t a_offset(std::size_t row) const {
        return row * sizes_.a_pitch * sizes_.element_size;
    }
    [[nodiscard]] std::size_t b_offset(std::size_t col, std::size_t depth) const {
        return a_offset(rows_.longest()) + (col * depth * sizes_.element_size);
    }
    [[nodiscard]] std::size_t buffer_bytes() const {
        return b_offset(cols_.longest(), slabs_.longest());
    }
    [[nodiscard]] std::size_t sums_bytes() const {
        return blocks_.first.longest() * blocks_.second.longest() * sizes_.element_size;
    }
    /// How much of a piece lies within `length`, which is less in a smaller section.
    static std::size_t clipped(const Cut &cut, std::size_t index, std::size_t length) {
        return std::min(cut.size(index), length - std::min(cut.begin(index), length));
    }

    void pack(const Round &round, std::size_t index) const {
        const Rect &section = round.section;
        const std::size_t k = slabs_.begin(round.slab);
        const std::size_t depth = slabs_.size(round.slab);
        if (index < a_parts_.count()) {
            const std::size_t top = a_parts_.begin(index);
            steps_.pack_a({section.row + top, k, clipped(a_parts_, index, section.rows), depth},
                          round.buffer + a_offset(top));
            return;
        }
        index -= a_parts_.count();
        const std::size_t left = b_parts_.begin(index);
        steps_.pack_b({k, section.col + left, depth, clipped(b_parts_, index, section.cols)},
                      round.buffer + b_offset(left, depth));
    }

    void multiply(const Round &round, std::size_t index) const {
        const auto &[down, across] = blocks_;
        const std::size_t top = down.begin(index % down.count());
        const std::size_t left = across.begin(index / down.count());
        const std::size_t depth = slabs_.size(round.slab);
        steps_.multiply(
            {.part = {round.section.row + top, round.section.col + left,
                      clipped(down, index % down.count(), round.section.rows),
                      clipped(across, index / down.count(), round.section.cols)},
             .a = round.buffer + a_offset(top),
             .b = round.buffer + b_offset(left, depth),
             .depth = depth,
             .first = round.slab == 0,
             .last = round.slab + 1 == slabs_.count(),
             .sums = narrow_ ? workspace_.data() + (2 * buffer_bytes()) + (index * sums_bytes())
                             : nullptr});
    }

    std::array<Buffer, 2> buffers_;
    const GemmSteps &steps_;
    GemmSteps::Sizes sizes_;
    Cut rows_, cols_, slabs_;
    std::pair<Cut, Cut> blocks_;
    Cut a_parts_, b_parts_;
    bool narrow_;
    Workspace workspace_;
    std::vector<Progress> rounds_of_block_;
};

} // namespace

void run_schedule(const Product &product, const GemmSteps &steps, Team &team, unsigned width) {
    Schedule schedule(product, steps, width);
    team.for_each(schedule.tasks(), [&](std::size_t task, unsigned) { schedule.run(task); });
}

} // namespace het::core::cpu
