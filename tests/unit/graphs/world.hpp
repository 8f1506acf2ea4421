// SPDX-License-Identifier: MIT
// Random jobs, and what running them one by one gives.
#pragma once

#include <het/het.hpp>

#include <random>

namespace het::test {

using Word = std::uint32_t;

struct Place {
    std::size_t buffer;
    het_rect rect;
};

/// One job. It reads all of `from`, which doesn't overlap `to`.
struct Step {
    enum Kind : std::uint8_t {
        set,    ///< writes
        mix,    ///< updates, counting its elements row after row
        blur,   ///< writes, and reads with a halo
        mirror, ///< updates, and reads without a footprint
        sum,    ///< reduces rows into one
        most,   ///< likewise
        tiny,   ///< updates a few elements, in one work-item
        stamp,  ///< the same, but writes them
    };
    Kind kind;
    Place from, to;
    Word salt; ///< with 0, a tiny job throws ERANGE
    Device device;
};

/// Buffers of one shape, beside plain arrays that say what they should hold.
class World {
public:
    static constexpr std::size_t side = 32;
    /// Steps use only so many. As many again are there to be swapped in.
    static constexpr std::size_t used = 3;
    /// Enough for any one step, and a quarter of what they use together.
    static constexpr std::size_t tight_bytes = used * side * side * sizeof(Word) / 4;

    World(Context &context, unsigned seed);

    /// From 0 up to `limit`.
    std::size_t draw(std::size_t limit) { return random_() % limit; }
    /// On any device, or none.
    Step draw_step();
    /// On the CPU or none, and in one corner so that such steps often meet.
    Step draw_tiny_step();

    /// Settles first those early acquisitions that the step conflicts with.
    Event submit(const Step &step);
    /// Does it to the plain arrays, and returns the errno that the job should end with.
    int apply(const Step &step, bool cancelled = false);

    /// Reads, writes or updates a random rectangle on the host: now, or once something needs it.
    void visit(bool async);
    /// Writes new data over all of it.
    void refill(std::size_t index);
    /// Elements that a failed job should have written must give an error, and all others the value.
    void expect_serial_result();

    [[nodiscard]] const Buffer<Word> &buffer(std::size_t index) const { return buffers_[index]; }

private:
    struct Element {
        Word value = 0;
        bool spoiled = false;
    };
    struct Visit {
        Place place;
        het_use use;
        Event event;
    };

    Place draw_place(std::size_t rows, std::size_t cols, std::size_t within);
    Step draw_step(Step::Kind kind, std::size_t longest, std::size_t within);
    [[nodiscard]] View<Word> view(const Place &place) const;
    Element &serial(const Place &place, std::size_t row, std::size_t col);
    bool spoiled(const Place &place);
    void compute(const Step &step);
    void settle(const Place &place, het_use use);
    void finish(const Place &place, het_use use, int result);

    Context &context_;
    std::mt19937 random_;
    std::vector<Device> devices_;
    std::vector<AnyKernel> kernels_; ///< by Step::Kind
    std::vector<std::vector<Element>> serial_;
    std::vector<std::vector<Word>> wrapped_;
    std::vector<Buffer<Word>> buffers_;
    std::vector<Visit> visits_;
};

} // namespace het::test
