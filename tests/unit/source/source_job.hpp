// SPDX-License-Identifier: MIT
#pragma once

#include "support/context.hpp"
#include "support/model_device.hpp"

namespace het::test {

/// Kernels of the form `k(int n, global const int *x, global int *y)`, on the cores and a model.
class SourceJob : public testing::Test {
protected:
    /// In `body`, i and j are the global ids.
    static AnyKernel kernel_of(const std::string &body) {
        return AnyKernel::opencl("k", "kernel void k(int n, global const int *x, global int *y) {"
                                      "const int i = get_global_id(0), j = get_global_id(1);" +
                                          body + "}");
    }

    std::shared_ptr<Model> model = [] {
        auto made = std::make_shared<Model>();
        made->takes_source = true;
        return made;
    }();
    Context context = make_context({.models = {model}, .device_memory_bytes = 64U << 10U});
};

} // namespace het::test
