// SPDX-License-Identifier: MIT
#pragma once

#include "support/context.hpp"
#include "support/model_device.hpp"

namespace het::test {

/// The host's cores and two modelled devices, of which the second is polled.
class WithModels : public testing::Test {
protected:
    WithModels() {
        second->name = "model1";
        second->polled = true;
    }

    Context &context() {
        if (!context_) {
            rig.models = {first, second};
            context_ = std::make_unique<Context>(make_context(rig));
        }
        return *context_;
    }
    void close() { context_.reset(); }

    Job on(const std::string &device, Range range = {}) {
        return {.range = range, .device = context().device(device)};
    }

    std::shared_ptr<Model> first = std::make_shared<Model>();
    std::shared_ptr<Model> second = std::make_shared<Model>();
    Rig rig;

private:
    std::unique_ptr<Context> context_;
};

inline auto add_one() {
    return cpu_kernel("add_one", [](Item i, InOut<int> x) { ++x[i]; });
}

inline auto copy_ints() {
    return cpu_kernel("copy", [](Item i, In<int> from, Out<int> to) { to[i] = from[i]; });
}

} // namespace het::test
