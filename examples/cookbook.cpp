// SPDX-License-Identifier: MIT
// The manual's pieces of C++, in a program that prints what they compute.
#include <het/het.hpp>

#include <iostream>

namespace {

void replay(het::Context &context, const std::string &plan) {
    const het::Buffer<float> w(context, 2, 2);
    const het::Buffer<float> x(context, 2, 4);
    const het::Buffer<float> other_x(context, 2, 4);
    const het::Buffer<float> y(context, 2, 4);
    const het::Graph step(context, [&] {
        het::gemm(context, w, x, y);
        het::softmax(context, y, y);
    });
    step.replay();                      // on what the buffers hold now
    step.replay({{x, other_x}}).wait(); // with another buffer of the same shape

    step.save("step.json");
    if (!plan.empty()) {
        step.follow(plan); // from `het sim step.json --platform here.toml --plan step.plan`
        step.replay();
    }
    std::cout << y.read()[0] << '\n';
}

void from_opencl(het::Context &context, het::Buffer<float> &x, unsigned n) {
    auto scale = het::AnyKernel::opencl("scale", R"(
        kernel void scale(float factor, global float *x) { x[get_global_id(0)] *= factor; }
    )");
    context.submit(scale, n, 2.0F, x);
}

void from_cuda(het::Context &context, het::Buffer<float> &x, unsigned n) {
    auto scale = het::Kernel<float, het::InOut<float>, unsigned>::cuda("scale", R"(
        __global__ void scale(float factor, float *x, unsigned n) {
            const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) x[i] *= factor;
        }
    )");
    context.submit(scale, n, 1.0F, x.each(), n).wait();
}

void after_a_promise(het::Context &context, het::Buffer<float> &x) {
    het::Promise arrived(context);
    het::softmax(context, x, x, {.after = {arrived.event().get()}});
    arrived.keep(); // from any thread
}

} // namespace

int main(int argc, char **argv) {
    het::Context context;
    context.set_class(HET_CLASS_BATCH, 25); // or work_class and weight in het_context_desc
    replay(context, argc > 1 ? argv[1] : "");

    constexpr unsigned n = 8;
    het::Buffer<float> x(context, n);
    after_a_promise(context, x);
    from_opencl(context, x, n);
    if (std::ranges::any_of(context.devices(), [](const het::Device &device) {
            return std::string_view(device.info().engine) == "cuda";
        })) {
        from_cuda(context, x, n);
    }
    std::cout << x.read()[0] << '\n';
}
