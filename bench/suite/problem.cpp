// SPDX-License-Identifier: MIT
#include "problem.hpp"

#include "../harness.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <future>
#include <thread>

namespace bench::suite {
namespace {

constexpr std::size_t arena_bytes = std::size_t{3} << 30U;
/// A huge page. Two buffers in one page couldn't both be pinned.
constexpr std::size_t block_bytes = 2U << 20U;

template <class T> std::span<T> as(Bytes bytes) {
    return {reinterpret_cast<T *>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Calls `body(offset, length)` for each block of `size` bytes, on all cores.
template <class Body> void for_blocks(std::size_t size, const Body &body) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t at = 0; (at = next.fetch_add(block_bytes)) < size;) {
            body(at, std::min(block_bytes, size - at));
        }
    };
    std::vector<std::future<void>> others(
        std::min<std::size_t>(std::thread::hardware_concurrency(), size / block_bytes / 2));
    std::ranges::generate(others, [&] { return std::async(std::launch::async, work); });
    work();
    for (auto &other : others) {
        other.get();
    }
}

/// Floats from -1 to 1, or random bits. A word depends only on its `position` in the arena.
void randomise(het_type type, Bytes bytes, std::uint64_t position) {
    for (std::uint32_t &word : as<std::uint32_t>(bytes)) {
        constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
        const std::uint64_t mixed = (position += sizeof word) * odd;
        word = ((mixed ^ (mixed >> 29U)) * odd) >> 32U;
        if (type == HET_F32) {
            word = std::bit_cast<std::uint32_t>((static_cast<float>(word >> 8U) * 0x1p-23F) - 1);
        }
    }
}

void compare(het_type type, Bytes result, Bytes reference, const std::string &what) {
    const auto narrowed = [](Bytes bytes) {
        return std::vector<float>(as<double>(bytes).begin(), as<double>(bytes).end());
    };
    if (type == HET_F32) {
        expect_same(as<float>(result), as<float>(reference), what);
    } else if (type == HET_F64) {
        expect_same(narrowed(result), narrowed(reference), what);
    } else if (std::memcmp(result.data(), reference.data(), result.size()) != 0) {
        throw std::runtime_error(what + " gave a wrong result");
    }
}

template <class T> void add(Bytes to, Bytes from) {
    std::ranges::transform(as<T>(to), as<T>(from), as<T>(to).begin(), std::plus{});
}

} // namespace

Arena::Arena() {
    void *pages = mmap(nullptr, arena_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "the suite's memory");
    }
    pages_.reset(pages, [](void *start) { munmap(start, arena_bytes); });
    madvise(pages, arena_bytes, MADV_HUGEPAGE);
}

Bytes Arena::bytes() const { return {static_cast<std::byte *>(pages_.get()), arena_bytes}; }

Problem::Problem(const Workload &workload, std::uint64_t size, const Arena &arena)
    : name_(fmt::format("{} {}", workload.name, size)), size_(size),
      layout_(workload.layout(size)) {
    std::size_t used = 0;
    const auto take = [&](const Array &array) {
        const std::size_t start = used;
        used += (array.bytes() + block_bytes - 1) / block_bytes * block_bytes;
        if (used > arena.bytes().size()) {
            throw std::length_error(name_ + " doesn't fit the suite's memory");
        }
        return arena.bytes().subspan(start, array.bytes());
    };
    for (const Array &array : layout_.inputs) {
        const std::size_t start = used;
        const Bytes bytes = inputs_.emplace_back(take(array));
        for_blocks(bytes.size(), [&](std::size_t at, std::size_t length) {
            randomise(array.type, bytes.subspan(at, length), start + at);
        });
    }
    output_ = take(layout_.output);
    reference_ = take(layout_.output);
    if (layout_.sums) {
        partial_ = take(layout_.output);
    }
    poison();
}

void Problem::add_partial() const {
    (layout_.output.type == HET_F64 ? add<double> : add<std::uint32_t>)(output_, partial_);
}

void Problem::poison() const {
    for_blocks(output_.size(), [&](std::size_t at, std::size_t length) {
        std::memset(&output_[at], 0xff, length); // as a float, NaN
    });
}

void Problem::check(const std::string &way) {
    const std::string what = fmt::format("{}, {},", name_, way);
    for_blocks(output_.size(), [&](std::size_t at, std::size_t length) {
        if (!has_reference_) {
            std::memcpy(&reference_[at], &output_[at], length);
        }
        compare(layout_.output.type, output_.subspan(at, length), reference_.subspan(at, length),
                what);
    });
    has_reference_ = true;
}

} // namespace bench::suite
