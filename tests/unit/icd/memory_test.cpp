// SPDX-License-Identifier: MIT
#include "platform.hpp"

#include <sys/mman.h>

#include <deque>
#include <future>
#include <numeric>
#include <random>

namespace {

using Bytes = std::vector<unsigned char>;
using Triple = std::array<std::size_t, 3>;

/// Enqueues random commands that don't block, and does the same to a model.
class RandomCommands {
public:
    RandomCommands(Icd &test, std::size_t size, unsigned seed)
        : test_(test), queue_(test.queue), size_(size), random_(seed), wrapped_(size),
          models_{Bytes(size), Bytes(size)},
          buffers_{test.buffer_of(models_[0]),
                   test.own(clCreateBuffer(test.context, CL_MEM_USE_HOST_PTR, size, wrapped_.data(),
                                           nullptr),
                            clReleaseMemObject)},
          kernel_(test.kernel_of(
              test.built("kernel void k(global uchar *x) { x[get_global_id(0)] += 3; }"))) {}

    void run(int count) {
        static constexpr std::array steps{&RandomCommands::write,     &RandomCommands::read,
                                          &RandomCommands::fill,      &RandomCommands::copy,
                                          &RandomCommands::rectangle, &RandomCommands::map,
                                          &RandomCommands::launch};
        for (int done = 0; done < count; ++done) {
            std::swap(models_[0], models_.at(done % 2));
            std::swap(buffers_[0], buffers_.at(done % 2));
            length_ = 1 + below(size_ / (below(2) != 0 ? 2 : 256));
            offset_ = below(size_ - length_ + 1);
            (this->*steps.at(below(steps.size())))();
        }
        for (std::size_t index = 0; index < 2; ++index) {
            EXPECT_TRUE(test_.contents<unsigned char>(buffers_.at(index)) == models_.at(index));
        }
        for (const auto &[got, wanted] : reads_) {
            EXPECT_TRUE(got == wanted);
        }
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    std::span<unsigned char> part() { return std::span(models_[0]).subspan(offset_, length_); }

    Bytes &random_bytes(std::size_t size) {
        Bytes &bytes = sources_.emplace_back(size);
        std::iota(bytes.begin(), bytes.end(), random_());
        return bytes;
    }

    void write() {
        const Bytes &bytes = random_bytes(length_);
        OK(clEnqueueWriteBuffer(queue_, buffers_[0], 0, offset_, length_, bytes.data(), 0, {}, {}));
        std::ranges::copy(bytes, part().begin());
    }

    /// It goes on into the other buffer, with only the queue to order the two.
    void read() {
        auto &[got, wanted] = reads_.emplace_back(length_, Bytes(part().begin(), part().end()));
        OK(clEnqueueReadBuffer(queue_, buffers_[0], 0, offset_, length_, got.data(), 0, {}, {}));
        OK(clEnqueueWriteBuffer(queue_, buffers_[1], 0, 0, length_, got.data(), 0, {}, {}));
        std::ranges::copy(wanted, models_[1].begin());
    }

    void fill() {
        const Bytes &pattern = random_bytes(std::size_t{1} << (below(2) * 7));
        offset_ -= offset_ % pattern.size();
        length_ -= length_ % pattern.size();
        OK(clEnqueueFillBuffer(queue_, buffers_[0], pattern.data(), pattern.size(), offset_,
                               length_, 0, {}, {}));
        for (std::size_t at = 0; at < length_; ++at) {
            part()[at] = pattern[at % pattern.size()];
        }
    }

    void copy() {
        length_ = length_ > 16 && below(2) != 0 ? length_ / 16 * 16 : (length_ - 1) | 1U;
        offset_ = std::min(offset_, size_ - length_);
        const std::size_t target = below(size_ - length_);
        OK(clEnqueueCopyBuffer(queue_, buffers_[0], buffers_[1], offset_, target, length_, 0, {},
                               {}));
        std::ranges::copy(part(), &models_[1][target]);
    }

    /// Writes a block with gaps, copies it with other gaps, and reads the copy.
    void rectangle() {
        const Triple extent{1 + (2 * below(8)), 1 + below(4), 1 + below(3)};
        const Triple zero{};
        const Triple first{below(size_ - 1024), 0, 0};
        const Triple second{below(8), 1, 1};
        const Bytes &bytes = random_bytes(extent[0] * extent[1] * extent[2]);
        Bytes &got = reads_.emplace_back(bytes.size(), bytes).first;
        OK(clEnqueueWriteBufferRect(queue_, buffers_[0], 0, first.data(), zero.data(),
                                    extent.data(), 20, 100, 0, 0, bytes.data(), 0, {}, {}));
        OK(clEnqueueCopyBufferRect(queue_, buffers_[0], buffers_[1], first.data(), second.data(),
                                   extent.data(), 20, 100, 32, 160, 0, {}, {}));
        OK(clEnqueueReadBufferRect(queue_, buffers_[1], 0, second.data(), zero.data(),
                                   extent.data(), 32, 160, 0, 0, got.data(), 0, {}, {}));
        for (std::size_t at = 0; at < bytes.size(); ++at) {
            const std::size_t x = at % extent[0];
            const std::size_t y = at / extent[0] % extent[1];
            const std::size_t z = at / extent[0] / extent[1];
            models_[0][first[0] + x + (y * 20) + (z * 100)] = bytes[at];
            models_[1][second[0] + x + ((y + 1) * 32) + ((z + 1) * 160)] = bytes[at];
        }
    }

    void map() {
        auto *const mapped = static_cast<unsigned char *>(clEnqueueMapBuffer(
            queue_, buffers_[0], 1, CL_MAP_READ | CL_MAP_WRITE, offset_, length_, 0, {}, {}, {}));
        ASSERT_NE(mapped, nullptr);
        EXPECT_TRUE(std::ranges::equal(part(), std::span(mapped, length_)));
        ++mapped[length_ / 2];
        ++part()[length_ / 2];
        OK(clEnqueueUnmapMemObject(queue_, buffers_[0], mapped, 0, {}, {}));
    }

    /// On a sub-buffer that is released at once, with a global offset.
    void launch() {
        const std::size_t skipped = offset_ % 128;
        const cl_buffer_region region{offset_ - skipped, length_ + skipped};
        cl_mem sub = clCreateSubBuffer(buffers_[0], 0, CL_BUFFER_CREATE_TYPE_REGION, &region, {});
        Icd::set_arg(kernel_, 0, sub);
        OK(clEnqueueNDRangeKernel(queue_, kernel_, 1, &skipped, &length_, {}, 0, {}, {}));
        OK(clReleaseMemObject(sub));
        for (unsigned char &byte : part()) {
            byte += 3;
        }
    }

    Icd &test_;
    cl_command_queue queue_;
    std::size_t size_, offset_ = 0, length_ = 0;
    std::minstd_rand random_;
    Bytes wrapped_;
    std::array<Bytes, 2> models_;
    std::array<cl_mem, 2> buffers_;
    cl_kernel kernel_;
    std::deque<Bytes> sources_;
    std::deque<std::pair<Bytes, Bytes>> reads_; ///< each with what it should give
};

TEST_F(Icd, RandomCommandsGiveWhatOneAfterAnotherWould) {
    RandomCommands(*this, 4096, 1).run(300);
    RandomCommands(*this, 3000000, 2).run(40);
    EXPECT_EQ(notes(), "");
}

TEST_F(Icd, ManyTransfersKeepTheirOrderThroughHostMemory) {
    constexpr int count = 500;
    cl_event gate = user_event();
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
    Ints host(count + 1);
    host[0] = 42;
    for (int index = 0; index < count; ++index) {
        cl_mem buffer = buffer_of(Ints{0});
        OK(clEnqueueWriteBuffer(queue, buffer, 0, 0, 4, &host[index], 0, {}, {}));
        OK(clEnqueueReadBuffer(queue, buffer, 0, 0, 4, &host[index + 1], 0, {}, {}));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EXPECT_EQ(host, Ints(count + 1, 42));
}

TEST_F(Icd, ABufferThatStaysMappedCanBeCopied) {
    cl_mem staging = buffer_of(Ints(1024), CL_MEM_ALLOC_HOST_PTR);
    cl_mem work = buffer_of(Ints(1024));
    cl_kernel kernel = kernel_of(built(increment), work, 1);
    auto *const mapped = static_cast<int *>(
        clEnqueueMapBuffer(queue, staging, 1, CL_MAP_WRITE, 0, 4096, 0, {}, {}, {}));
    for (const int value : {10, 20, 30}) {
        std::fill_n(mapped, 1024, value);
        OK(clEnqueueCopyBuffer(queue, staging, work, 0, 0, 4096, 0, {}, {}));
        OK(launch(kernel, 1024));
        OK(clEnqueueCopyBuffer(queue, work, staging, 0, 0, 4096, 0, {}, {}));
        OK(clFinish(queue));
        EXPECT_EQ(Ints(mapped, mapped + 1024), Ints(1024, value + 1));
    }
}

TEST_F(Icd, WrappedMemoryMayBeFreedBeforeItsBuffer) {
    constexpr std::size_t size = std::size_t{4} << 20U;
    void *const host =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, host, nullptr);
    OK(launch(kernel_of(built(increment), buffer, 1), size / 4));
    OK(clFinish(queue));
    ASSERT_EQ(mprotect(host, size, PROT_NONE), 0);
    OK(clReleaseMemObject(buffer));
    munmap(host, size);
}

TEST_F(Icd, DestructorCallbacksFollowTheLastCommandInReverseOrder) {
    static std::string order;
    static std::promise<void> all_called;
    order.clear();
    all_called = {};
    cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
    const auto first = [](cl_mem, void *) {
        order += '1';
        all_called.set_value();
    };
    OK(clSetMemObjectDestructorCallback(buffer, first, nullptr));
    OK(clSetMemObjectDestructorCallback(buffer, [](cl_mem, void *) { order += '2'; }, nullptr));
    cl_event gate = user_event();
    OK(clEnqueueTask(queue, kernel_of(built(increment), buffer, 1), 1, &gate, nullptr));
    OK(clReleaseMemObject(buffer));
    EXPECT_EQ(order, "");
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    ASSERT_EQ(all_called.get_future().wait_for(std::chrono::seconds(100)),
              std::future_status::ready);
    EXPECT_EQ(order, "21");
}

} // namespace
