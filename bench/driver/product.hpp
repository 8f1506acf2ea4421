// SPDX-License-Identifier: MIT
#pragma once

#include "../harness.hpp"

namespace bench {

/// A gemm on one device, which the host and the guest time alike.
class TimedProduct {
public:
    enum class Memory : std::uint8_t {
        own,     ///< het's own buffers, with no flag
        pinned,  ///< the same with HET_BUFFER_PINNED
        wrapped, ///< the program's vectors
    };

    TimedProduct(het::Context &context, const std::string &device, std::size_t n, Memory memory)
        : context_(context), job_{.device = context.device(device)}, n_(n),
          wrapped_(memory == Memory::wrapped ? 3 * n * n : 0), a_(make(0, memory)),
          b_(make(1, memory)), c_(make(2, memory)) {
        fill(a_.write(), a_period);
        fill(b_.write(), b_period);
        std::ranges::fill(c_.write(), 0);
        // Starts the device and loads the kernel, which no figure includes.
        const het::Buffer<float> small(context, 64, 64);
        const het::Buffer<float> result(context, 64, 64);
        het::gemm(context, small, small, result, {}, job_).wait();
    }

    /// From the host's memory and back. The first also allocates on the device, and pins.
    double round_trip() {
        a_.update();
        b_.update();
        const double time = seconds_of([&] {
            het::gemm(context_, a_, b_, c_, {}, job_);
            c_.read();
        });
        check();
        return time;
    }

    /// So many in a row, on data that is on the device.
    double resident(int count) {
        het::gemm(context_, a_, b_, c_, {}, job_).wait();
        const double time = seconds_of([&] {
            for (int index = 1; index < count; ++index) {
                het::gemm(context_, a_, b_, c_, {}, job_);
            }
            het::gemm(context_, a_, b_, c_, {}, job_).wait();
        });
        check();
        return time;
    }

private:
    static constexpr std::size_t a_period = 7, b_period = 11;

    /// Small whole numbers, whose sums are exact in any order.
    static void fill(std::span<float> values, std::size_t period) {
        std::size_t next = 0;
        for (float &value : values) {
            value = static_cast<float>(next);
            next = next == period - 1 ? 0 : next + 1;
        }
    }

    het::Buffer<float> make(std::size_t index, Memory memory) {
        if (memory == Memory::wrapped) {
            return {context_, std::span(wrapped_).subspan(index * n_ * n_, n_ * n_), n_, n_};
        }
        return {context_, n_, n_, memory == Memory::pinned ? HET_BUFFER_PINNED : 0};
    }

    /// Then spoils what it has checked, so that the next check sees only the next product.
    void check() {
        const auto result = c_.update();
        for (std::size_t row = 0, col = n_ - 1; row < n_; row += 61, col = (col + 97) % n_) {
            std::size_t whole = 0;
            for (std::size_t k = 0; k < n_; ++k) {
                whole += ((row * n_) + k) % a_period * (((k * n_) + col) % b_period);
            }
            const auto sum = static_cast<float>(whole);
            expect_same(result.subspan((row * n_) + col, 1), {&sum, 1}, "gemm");
            result[(row * n_) + col] = -1;
        }
    }

    het::Context &context_;
    het::Job job_;
    std::size_t n_;
    std::vector<float> wrapped_;
    het::Buffer<float> a_, b_, c_;
};

inline constexpr int resident_count = 100;
inline constexpr std::uint64_t registered_upload_bytes = 512U << 20U;

} // namespace bench
