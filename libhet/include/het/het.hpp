// SPDX-License-Identifier: MIT
// het for C++20: a header-only layer over het.h.
//
//     struct Saxpy {
//         HET_HOST_DEVICE void operator()(het::Item i, float a, het::In<float> x,
//                                         het::InOut<float> y) const {
//             y[i] += a * x[i];
//         }
//     };
//
//     het::Context context;
//     het::Buffer x(context, xs), y(context, ys);
//     context.submit(het::kernel("saxpy", Saxpy{}), xs.size(), 2.0F, x.each(), y.each());
//     y.read();
#pragma once

#include <het/buffer.hpp>
#include <het/builtins.hpp>
#include <het/context.hpp>
#include <het/functor.hpp>
#include <het/graph.hpp>
#include <het/kernel.hpp>
#include <het/promise.hpp>
