// SPDX-License-Identifier: MIT
// het-first-calls gemm|bodies SIZE DEVICE SECONDS [cuda]
//
// A program that calls one kernel 100 times on ordinary arrays, or for as many SECONDS. DEVICE may
// be empty. With "cuda", it has started CUDA itself. It prints the seconds from making its context
// to each result, the most memory that it has had beside its arrays and mapped files, and the time
// of the steady clock as main() ends.
#include <het/het.hpp>

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <dlfcn.h>
#include <fstream>
#include <random>
#include <sys/mman.h>

namespace {

/// Asks for huge pages, as NumPy does.
std::span<float> make_array(std::size_t count) {
    void *const pages = mmap(nullptr, count * sizeof(float), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        throw std::bad_alloc();
    }
    madvise(pages, count * sizeof(float), MADV_HUGEPAGE);
    const std::span array(static_cast<float *>(pages), count);
    std::minstd_rand engine(count ^ reinterpret_cast<std::uintptr_t>(pages));
    std::ranges::generate(array, [&] { return (static_cast<float>(engine()) * 0x1p-30F) - 1; });
    return array;
}

/// Each call wraps the arrays anew, as a library behind a function would.
class Product {
public:
    explicit Product(std::size_t n)
        : n_(n), a_(make_array(n * n)), b_(make_array(n * n)), c_(make_array(n * n)) {}

    void call(het::Context &context, const het::Job &job) const {
        const het::Buffer a(context, a_, n_, n_);
        const het::Buffer b(context, b_, n_, n_);
        const het::Buffer c(context, c_, n_, n_);
        het::gemm(context, a, b, c, {}, job);
        c.read();
    }
    /// One element of a row of the result, less what it should be. It then spoils that element.
    [[nodiscard]] double take_error(std::size_t row) const {
        const std::size_t col = row * 7 % n_;
        double sum = 0;
        for (std::size_t k = 0; k < n_; ++k) {
            sum += double{a_[(row * n_) + k]} * b_[(k * n_) + col];
        }
        return std::exchange(c_[(row * n_) + col], NAN) - sum;
    }

private:
    std::size_t n_;
    std::span<float> a_, b_, c_;
};

/// The potential of each of n bodies, by a kernel in OpenCL C.
class Bodies {
public:
    explicit Bodies(std::size_t n)
        : n_(n), places_(make_array(3 * n)), potentials_(make_array(n)) {}

    void call(het::Context &context, het::Job job) {
        if (!kernel_) {
            kernel_ = het::AnyKernel::opencl("potential", R"(
                kernel void potential(int n, global const float *p, global float *out) {
                    const int i = get_global_id(0);
                    float sum = 0;
                    for (int j = 0; j < n; ++j) {
                        const float x = p[j] - p[i], y = p[n + j] - p[n + i], z = p[2 * n + j] - p[2 * n + i];
                        sum += rsqrt(x * x + y * y + z * z + 0.01f);
                    }
                    out[i] = sum / n;
                })");
        }
        const het::Buffer places(context, places_);
        const het::Buffer potentials(context, potentials_);
        job.range = n_;
        context.submit(*kernel_, job, static_cast<int>(n_), places, potentials);
        potentials.read();
    }
    [[nodiscard]] double take_error(std::size_t body) const {
        double sum = 0;
        for (std::size_t other = 0; other < n_; ++other) {
            const auto apart = [&](std::size_t axis) {
                return std::pow(places_[(axis * n_) + other] - places_[(axis * n_) + body], 2);
            };
            sum += 1 / std::sqrt(apart(0) + apart(1) + apart(2) + 0.01);
        }
        return std::exchange(potentials_[body], NAN) - (sum / static_cast<double>(n_));
    }

private:
    std::size_t n_;
    std::span<float> places_, potentials_;
    std::optional<het::AnyKernel> kernel_;
};

void start_cuda() {
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *context = nullptr;
    if (driver == nullptr || reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0) != 0 ||
        reinterpret_cast<int (*)(void **, int)>(dlsym(driver, "cuDevicePrimaryCtxRetain"))(
            &context, 0) != 0) {
        throw std::runtime_error("CUDA doesn't start");
    }
}

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

/// In bytes, for one of the fields of /proc/self/status.
double memory(const std::string &field) {
    std::ifstream status("/proc/self/status");
    for (std::string word; status >> word && word != field + ":";) {
    }
    double kibibytes = NAN;
    status >> kibibytes;
    return 1024 * kibibytes;
}

template <class Work> void run(std::size_t size, const std::string &device, double limit) {
    constexpr int calls = 100;
    constexpr std::size_t parts = 16;
    Work work(size);
    const double arrays = memory("RssAnon");
    const double start = now();
    het::Context context;
    const het::Job job{.device = device.empty() ? het::Device() : context.device(device)};
    const auto check = [&](std::size_t index) {
        if (!(std::abs(work.take_error(index)) < 2e-3)) {
            throw std::runtime_error("the result is wrong");
        }
    };
    // One place is checked after each call, and more after the last, since checks delay the calls.
    for (int call = 0; call < calls && now() - start < limit; ++call) {
        work.call(context, job);
        fmt::print("{} ", now() - start);
        check(size - 1);
    }
    for (std::size_t part = 0; part < parts; ++part) {
        check(size * part / parts);
    }
    fmt::print("{} {}\n", memory("VmHWM") - memory("RssFile") - arrays, now());
}

} // namespace

int main(int argc, char **argv) {
    const std::vector<std::string> words(argv, argv + argc);
    try {
        if (words.size() > 5) {
            start_cuda();
        }
        (words.at(1) == "gemm" ? run<Product> : run<Bodies>)(std::stoul(words.at(2)), words.at(3),
                                                             std::stod(words.at(4)));
        return 0;
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-first-calls: {}\n", error.what());
        return 1;
    }
}
