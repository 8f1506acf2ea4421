// SPDX-License-Identifier: MIT
#include "kernels.hpp"

namespace bench::graph {
namespace {

using het::In;
using het::InOut;
using het::Item;
using het::Out;

HET_HOST_DEVICE float churned(float input, int rounds) {
    float value = 0;
    for (int round = 0; round < rounds; ++round) {
        value = (0.99F * value) + input;
    }
    return value;
}

HET_HOST_DEVICE Word folded(const Word *in, std::size_t count, std::size_t i, std::size_t sums) {
    Word sum = 0;
    for (; i < count; i += sums) {
        sum += in[i];
    }
    return sum;
}

struct Churn {
    HET_HOST_DEVICE void operator()(Item i, int rounds, In<float> in, Out<float> out) const {
        out[i] = churned(in[i], rounds);
    }
};

struct Fold {
    HET_HOST_DEVICE void operator()(Item i, In<Word> in, Out<Word> out) const {
        out[i] = folded(in.data(), in.size(), i, out.size());
    }
};

struct Advance {
    HET_HOST_DEVICE void operator()(Item i, Word link, InOut<Word> values) const {
        values[i] = advanced(values[i], link);
    }
};

} // namespace

het::Kernel<int, In<float>, Out<float>> churn_kernel() { return het::kernel("churn", Churn{}); }
het::Kernel<In<Word>, Out<Word>> fold_kernel() { return het::kernel("fold", Fold{}); }
het::Kernel<Word, InOut<Word>> advance_kernel() { return het::kernel("advance", Advance{}); }

#ifdef __CUDACC__
namespace {

constexpr unsigned block = 256;

unsigned blocks(std::size_t items) { return static_cast<unsigned>((items + block - 1) / block); }

__device__ std::size_t item() { return threadIdx.x + (std::size_t{blockIdx.x} * block); }

__global__ void churn(int rounds, const float *in, float *out, std::size_t count) {
    if (const std::size_t i = item(); i < count) {
        out[i] = churned(in[i], rounds);
    }
}

__global__ void fold(const Word *in, std::size_t count, Word *out, std::size_t sums) {
    if (const std::size_t i = item(); i < sums) {
        out[i] = folded(in, count, i, sums);
    }
}

__global__ void advance(Word link, Word *values, std::size_t count) {
    if (const std::size_t i = item(); i < count) {
        values[i] = advanced(values[i], link);
    }
}

} // namespace

void launch_churn(int rounds, const float *in, float *out, std::size_t count, void *stream) {
    churn<<<blocks(count), block, 0, static_cast<cudaStream_t>(stream)>>>(rounds, in, out, count);
}

void launch_fold(const Word *in, std::size_t count, Word *out, std::size_t sums, void *stream) {
    fold<<<blocks(sums), block, 0, static_cast<cudaStream_t>(stream)>>>(in, count, out, sums);
}

void launch_advance(Word link, Word *values, std::size_t count, void *stream) {
    advance<<<blocks(count), block, 0, static_cast<cudaStream_t>(stream)>>>(link, values, count);
}
#endif

} // namespace bench::graph
