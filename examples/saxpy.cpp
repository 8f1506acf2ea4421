// SPDX-License-Identifier: MIT
#include <het/het.hpp>

#include <iostream>

namespace {
struct Saxpy {
    HET_HOST_DEVICE void operator()(het::Item i, float a, het::In<float> x,
                                    het::InOut<float> y) const {
        y[i] += a * x[i];
    }
};
} // namespace

int main() {
    std::vector<float> xs(1'000'000, 1);
    std::vector<float> ys(xs.size(), 2);
    het::Context context;
    het::Buffer x(context, xs);
    het::Buffer y(context, ys);
    context.submit(het::kernel("saxpy", Saxpy{}), xs.size(), 3.0F, x.each(), y.each());
    std::cout << y.read().back() << '\n';
}
