// SPDX-License-Identifier: MIT
#include "load.hpp"

#include <cmath>
#include <deque>
#include <optional>

namespace bench::sharing {
namespace {

HET_HOST_DEVICE float orbit(std::size_t item, unsigned job) {
    constexpr int rounds = 2000;
    float value = static_cast<float>((item + job) % 65536) / 65536;
    for (int round = 0; round < rounds; ++round) {
        value = fmaf(value, value, -1.9F);
    }
    return value;
}

struct Orbit {
    HET_HOST_DEVICE void operator()(het::Item i, unsigned job, het::Out<float> out) const {
        out[i] = orbit(i, job);
    }
};

void check_orbits(std::span<const float> out, unsigned job) {
    for (std::size_t left = out.size(); left > 0; left -= std::min(left, (out.size() / 997) + 1)) {
        if (out[left - 1] != orbit(left - 1, job)) {
            throw std::runtime_error("output " + std::to_string(left - 1) + " is wrong");
        }
    }
}

class HetLoad final : public Load {
public:
    explicit HetLoad(const std::string &device) : device_(context_.device(device)) {}

    void resize(std::size_t items) override {
        if (items != std::exchange(items_, items)) {
            out_ = het::Buffer<float>(context_, items);
        }
    }
    void submit(bool marked) override {
        auto event =
            context_.submit(kernel_, {.range = items_, .device = device_}, ++job_, out_.each());
        if (marked) {
            events_.push_back(std::move(event));
        }
    }
    void wait() override {
        events_.front().wait();
        events_.pop_front();
    }
    void check() override { check_orbits(out_.read(), job_); }
    void set_class(het_class work_class, unsigned weight) override {
        context_.set_class(work_class, weight);
    }

private:
    het::Context context_;
    het::Device device_;
    het::Kernel<unsigned, het::Out<float>> kernel_ = het::kernel("orbit", Orbit{});
    het::Buffer<float> out_{context_, 0};
    std::deque<het::Event> events_;
    std::size_t items_ = 0;
    unsigned job_ = 0;
};

#ifdef __CUDACC__
constexpr unsigned block = 256;

__global__ void orbits(unsigned job, float *out, std::size_t count) {
    if (const std::size_t i = threadIdx.x + (std::size_t{blockIdx.x} * block); i < count) {
        out[i] = orbit(i, job);
    }
}

void must(cudaError_t status) {
    if (status != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(status));
    }
}

/// It lives as long as its process, which frees what it holds.
class CudaLoad final : public Load {
public:
    CudaLoad() {
        must(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
        for (cudaEvent_t &event : events_) {
            must(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        }
    }

    void resize(std::size_t items) override {
        must(cudaFree(out_));
        must(cudaMalloc(&out_, items * sizeof(float)));
        items_ = items;
    }
    void submit(bool marked) override {
        const auto blocks = static_cast<unsigned>((items_ + block - 1) / block);
        orbits<<<blocks, block, 0, stream_>>>(++job_, out_, items_);
        if (marked) {
            must(cudaEventRecord(events_[marked_++ % events_.size()], stream_));
        }
    }
    void wait() override { must(cudaEventSynchronize(events_[awaited_++ % events_.size()])); }
    void check() override {
        std::vector<float> out(items_);
        must(cudaMemcpy(out.data(), out_, items_ * sizeof(float), cudaMemcpyDeviceToHost));
        check_orbits(out, job_);
    }

private:
    cudaStream_t stream_ = nullptr;
    std::array<cudaEvent_t, 64> events_{};
    std::size_t marked_ = 0, awaited_ = 0;
    float *out_ = nullptr;
    std::size_t items_ = 0;
    unsigned job_ = 0;
};
#endif

} // namespace

std::unique_ptr<Load> make_load(const std::string &way) {
#ifdef __CUDACC__
    if (way == "cuda") {
        return std::make_unique<CudaLoad>();
    }
#endif
    return std::make_unique<HetLoad>(way);
}

} // namespace bench::sharing
