// SPDX-License-Identifier: MIT
#include "plain.hpp"

#ifdef __CUDACC__
#include "../cuda.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace bench::suite {
namespace {

/// A kernel's arrays, in the host's or the GPU's memory, and its part of `length`.
struct Part {
    const void *x, *y;
    void *out;
    std::size_t length, begin, end;
};

constexpr unsigned threads = 256;
constexpr std::size_t dot_run = 256, bins = 4096;

__device__ std::size_t first_item() { return (std::size_t{blockIdx.x} * threads) + threadIdx.x; }
__device__ std::size_t item_step() { return std::size_t{gridDim.x} * threads; }

__global__ void triad_on_gpu(Part part) {
    for (std::size_t i = part.begin + first_item(); i < part.end; i += item_step()) {
        static_cast<float *>(part.out)[i] =
            (3 * static_cast<const float *>(part.x)[i]) + static_cast<const float *>(part.y)[i];
    }
}

void triad_on_cpu(Part part) {
    const auto *const x = static_cast<const float *>(part.x);
    const auto *const y = static_cast<const float *>(part.y);
    auto *const z = static_cast<float *>(part.out);
#pragma omp parallel for simd
    for (std::size_t i = part.begin; i < part.end; ++i) {
        z[i] = (3 * x[i]) + y[i];
    }
}

/// The five rows of the padded image around a row of the result.
struct Window {
    __host__ __device__ Window(const Part &part, std::size_t row) {
        for (std::size_t index = 0; index < 5; ++index) {
            const std::size_t wanted = row + index < 2 ? 0 : row + index - 2;
            rows[index] = static_cast<const float *>(part.x) +
                          ((wanted < part.length ? wanted : part.length - 1) * (part.length + 4));
        }
    }
    [[nodiscard]] __host__ __device__ float blurred(std::size_t col) const {
        const auto across = [col](const float *row) {
            return row[col] + row[col + 4] + (4 * (row[col + 1] + row[col + 3])) +
                   (6 * row[col + 2]);
        };
        return (across(rows[0]) + across(rows[4]) + (4 * (across(rows[1]) + across(rows[3]))) +
                (6 * across(rows[2]))) /
               256;
    }

    const float *rows[5]{}; // NOLINT(modernize-avoid-c-arrays): device code can't use std::array
};

__global__ void blur_on_gpu(Part part) {
    for (std::size_t i = (part.begin * part.length) + first_item(); i < part.end * part.length;
         i += item_step()) {
        static_cast<float *>(part.out)[i] = Window(part, i / part.length).blurred(i % part.length);
    }
}

void blur_on_cpu(Part part) {
#pragma omp parallel for
    for (std::size_t row = part.begin; row < part.end; ++row) {
        const Window window(part, row);
        float *const out = static_cast<float *>(part.out) + (row * part.length);
#pragma omp simd
        for (std::size_t col = 0; col < part.length; ++col) {
            out[col] = window.blurred(col);
        }
    }
}

__global__ void dot_on_gpu(Part part) {
    double sum = 0;
    for (std::size_t i = (part.begin * dot_run) + first_item(); i < part.end * dot_run;
         i += item_step()) {
        sum += static_cast<const float *>(part.x)[i] * static_cast<const float *>(part.y)[i];
    }
    for (unsigned apart = 16; apart > 0; apart /= 2) {
        sum += __shfl_down_sync(~0U, sum, apart);
    }
    if (threadIdx.x % 32 == 0) {
        atomicAdd(static_cast<double *>(part.out), sum);
    }
}

void dot_on_cpu(Part part) {
    const auto *const x = static_cast<const float *>(part.x);
    const auto *const y = static_cast<const float *>(part.y);
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (std::size_t run = part.begin; run < part.end; ++run) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (std::size_t i = run * dot_run; i < (run + 1) * dot_run; ++i) {
            sum += x[i] * y[i];
        }
        total += sum;
    }
    *static_cast<double *>(part.out) = total;
}

__global__ void histogram_on_gpu(Part part) {
    __shared__ unsigned counts[bins]; // NOLINT(modernize-avoid-c-arrays)
    for (unsigned bin = threadIdx.x; bin < bins; bin += threads) {
        counts[bin] = 0;
    }
    __syncthreads();
    for (std::size_t i = part.begin + first_item(); i < part.end; i += item_step()) {
        atomicAdd(&counts[static_cast<const std::uint16_t *>(part.x)[i] % bins], 1U);
    }
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < bins; bin += threads) {
        atomicAdd(static_cast<unsigned *>(part.out) + bin, counts[bin]);
    }
}

void histogram_on_cpu(Part part) {
    const auto *const samples = static_cast<const std::uint16_t *>(part.x);
    auto *const counts = static_cast<std::uint32_t *>(part.out);
    std::fill_n(counts, bins, 0);
#pragma omp parallel for reduction(+ : counts[ : bins])
    for (std::size_t i = part.begin; i < part.end; ++i) {
        ++counts[samples[i] % bins];
    }
}

struct Kernels {
    void (*gpu)(Part), (*cpu)(Part);
};

class Program {
public:
    Program(const Problem &problem, Kernels kernels)
        : problem_(problem), layout_(problem.layout()), kernels_(kernels),
          output_(layout_.output.bytes()) {
        for (const Array &input : layout_.inputs) {
            inputs_.emplace_back(input.bytes());
        }
    }

    void run(const Split &split) const {
        const std::size_t length = layout_.length();
        const auto on_gpu =
            static_cast<std::size_t>(static_cast<double>(length) * (1 - split.cpu_share));
        if (layout_.sums) {
            cuda::check(cudaMemset(output_.data(), 0, output_.size()));
            cuda::check(cudaStreamSynchronize(nullptr));
        }
        for (unsigned part = 0; part < split.gpu_parts; ++part) {
            enqueue(on_gpu * part / split.gpu_parts, on_gpu * (part + 1) / split.gpu_parts,
                    streams_.at(part % streams_.size()).get());
        }
        kernels_.cpu({problem_.input(0).data(), problem_.input(inputs_.size() - 1).data(),
                      problem_.output().data(), length, on_gpu, length});
        for (const cuda::Stream &stream : streams_) {
            cuda::check(cudaStreamSynchronize(stream.get()));
        }
        if (layout_.sums) {
            const Bytes partial = problem_.partial();
            cuda::copy(partial, output_);
            problem_.add_partial();
        }
    }

private:
    void enqueue(std::size_t begin, std::size_t end, cudaStream_t stream) const {
        constexpr unsigned blocks = 1024;
        const std::size_t length = layout_.length();
        const auto copy = [&](Bytes to, Bytes from, std::size_t halo) {
            const std::size_t first = (begin - std::min(begin, halo)) * (from.size() / length);
            const std::size_t last = std::min(end + halo, length) * (from.size() / length);
            cuda::check(
                cudaMemcpyAsync(&to[first], &from[first], last - first, cudaMemcpyDefault, stream));
        };
        for (std::size_t index = 0; index < inputs_.size(); ++index) {
            copy(inputs_[index], problem_.input(index), layout_.inputs[index].footprint.rows.halo);
        }
        kernels_.gpu<<<blocks, threads, 0, stream>>>(
            {inputs_.front().data(), inputs_.back().data(), output_.data(), length, begin, end});
        cuda::check(cudaGetLastError());
        if (!layout_.sums) {
            copy(problem_.output(), output_, 0);
        }
    }

    const Problem &problem_;
    const Layout &layout_;
    Kernels kernels_;
    std::vector<cuda::OnDevice<std::byte>> inputs_;
    cuda::OnDevice<std::byte> output_;
    std::array<cuda::Stream, 3> streams_{cuda::make_stream(), cuda::make_stream(),
                                         cuda::make_stream()};
};

} // namespace

std::function<void(const Split &)> plain_program(const Workload &workload, const Problem &problem) {
    const std::map<std::string, Kernels> all{{"streaming", {triad_on_gpu, triad_on_cpu}},
                                             {"stencil", {blur_on_gpu, blur_on_cpu}},
                                             {"reduction", {dot_on_gpu, dot_on_cpu}},
                                             {"atomics", {histogram_on_gpu, histogram_on_cpu}}};
    const auto found = all.find(workload.name);
    if (found == all.end()) {
        return {};
    }
    return [program = std::make_shared<Program>(problem, found->second)](const Split &split) {
        program->run(split);
    };
}

} // namespace bench::suite
#else
std::function<void(const bench::suite::Split &)>
bench::suite::plain_program(const Workload & /*workload*/, const Problem & /*problem*/) {
    return {};
}
#endif
