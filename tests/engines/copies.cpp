// SPDX-License-Identifier: MIT
// Large copies of the program's own memory, whatever else is true of its pages.
#include "engines/fixture.hpp"

#include <sys/mman.h>

namespace het::test {
namespace {

/// Whole numbers, whose sums are exact, with a period that no piece of a copy has.
void number(std::span<float> values, std::size_t first) {
    for (float &value : values) {
        value = static_cast<float>(first++ % 100'003);
    }
}

class LargeCopies : public Engine {
protected:
    /// Enough for the CUDA engine to have a choice of ways, and to try each. The others have one.
    static std::size_t size() { return is("cuda") ? 9'000'001 : 1'500'001; }
    static std::size_t rounds() { return is("cuda") ? 4 : 1; }

    void SetUp() override {
        Engine::SetUp();
        if (!IsSkipped() && is("cuda")) {
            own_ = make_context({.engines = {"cpu", "cuda"}});
            job_.device = own_->device(GetParam().device);
        } else {
            job_ = here();
        }
    }

    /// On CUDA a new one, which has still to try its ways.
    Context &fresh() { return own_ ? *own_ : context(); }
    [[nodiscard]] const Job &job() const { return job_; }

    /// Sends `values` to the device in one piece, and brings a copy of them back to `to`.
    void round_trip(std::span<float> values, std::span<float> to) {
        std::ranges::fill(to, 0);
        const Buffer from(fresh(), values);
        const Buffer copy(fresh(), to);
        const Buffer<float> most(fresh(), 1);
        reduce(fresh(), from, most, HET_MAX, job());
        axpy(fresh(), 1, from, copy, job());
        EXPECT_EQ(most.read()[0], 100'002);
        EXPECT_TRUE(std::ranges::equal(copy.read(), values));
    }

private:
    std::optional<Context> own_;
    Job job_;
};

INSTANTIATE_TEST_SUITE_P(All, LargeCopies, all_targets(), label_of);

TEST_P(LargeCopies, NeighboursOnTheSamePagesAreLeftAlone) {
    std::vector<float> memory((2 * size()) + 3, -1);
    const auto first = std::span(memory).subspan(1, size());
    const auto second = std::span(memory).subspan(size() + 2, size());
    for (std::size_t round = 0; round < rounds(); ++round) {
        number(first, round);
        round_trip(first, second);
        EXPECT_THAT((std::array{memory.front(), memory[size() + 1], memory.back()}),
                    testing::Each(-1));
    }
}

TEST_P(LargeCopies, AnInputMayBeReadOnly) {
    const std::size_t bytes = size() * sizeof(float);
    void *const pages =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(pages, MAP_FAILED);
    const std::span values(static_cast<float *>(pages), size());
    number(values, 0);
    ASSERT_EQ(mprotect(pages, bytes, PROT_READ), 0);
    for (std::size_t round = 0; round < rounds(); ++round) {
        std::vector<float> copy(size());
        round_trip(values, copy);
    }
    munmap(pages, bytes);
}

TEST_P(LargeCopies, AnotherBufferMayHavePinnedPartOrAllOfTheMemory) {
    std::vector<float> values(size());
    number(values, 0);
    for (const std::size_t skipped : {size() / 2, std::size_t{0}}) {
        const Buffer pinned(fresh(), std::span(values).subspan(skipped), 1, size() - skipped,
                            HET_BUFFER_PINNED);
        const Buffer<float> most(fresh(), 1);
        reduce(fresh(), pinned, most, HET_MAX, job()).wait();
        for (std::size_t round = 0; round < rounds(); ++round) {
            std::vector<float> copy(size());
            round_trip(values, copy);
        }
    }
}

TEST_P(LargeCopies, RectanglesOfWideNarrowAndVeryLongRows) {
    for (const std::size_t cols : {std::size_t{3001}, std::size_t{12}, size() / 2}) {
        const std::size_t rows = size() / cols;
        std::vector<float> xs(rows * cols);
        std::vector<float> ys(rows * (cols + 1));
        number(xs, 0);
        number(ys, 77);
        auto wanted = ys;
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t col = 0; col < cols - 3; ++col) {
                wanted[(row * (cols + 1)) + col + 2] += xs[(row * cols) + col + 1];
            }
        }
        const Buffer x(fresh(), xs, rows, cols);
        const Buffer y(fresh(), ys, rows, cols + 1);
        axpy(fresh(), 1, x.tile(0, 1, rows, cols - 3), y.tile(0, 2, rows, cols - 3), job());
        EXPECT_TRUE(std::ranges::equal(y.read(), wanted)) << cols << " columns";
    }
}

} // namespace
} // namespace het::test
