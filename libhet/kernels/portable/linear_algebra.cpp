// SPDX-License-Identifier: MIT
// Triangles are halved until they fit a work-group, which leaves nearly all the work to large
// products.
#include "kernels/portable/operands.hpp"

namespace het::core::portable {
namespace {

enum class Part : std::uint8_t { all, lower };

void multiply(const Backend &backend, const Product &product, Part part) {
    const Matrix &a = product.c.transposed ? product.b : product.a;
    const Matrix &b = product.c.transposed ? product.a : product.b;
    const Matrix c = product.c.flipped(product.c.transposed);
    const Product::Batch &batch = product.batch; // of one, if c is transposed
    const auto tiles = [&](Routine routine) {
        return batch.count * ceil_div(c.rows(), tile_of(routine)) *
               ceil_div(c.cols(), tile_of(routine));
    };
    const bool wide = backend.hardware.is_gpu &&
                      tiles(Routine::wide_gemm) >= backend.hardware.units &&
                      std::min(c.rows(), c.cols()) > tile_of(Routine::gemm);
    const Routine routine = wide ? Routine::wide_gemm : Routine::gemm;
    launch_routine(backend, routine, tiles(routine), c.rows(), c.cols(), a.cols(), a, a.row_step(),
                   a.col_step(), b, b.row_step(), b.col_step(), c, c.pitch(), product.alpha,
                   product.beta, std::int32_t{part == Part::lower ? 1 : 0}, batch.a_step,
                   batch.b_step, batch.c_step,
                   std::int32_t{is_half(c.memory->shape().type) ? 1 : 0});
}

/// c -= a b'
void subtract_product(const Backend &backend, const Matrix &a, const Matrix &b, const Matrix &c,
                      Part part) {
    if (c.memory->shape().type == HET_F64) {
        multiply(backend, {a, b, c, binding(-1.0), binding(1.0)}, part);
    } else {
        multiply(backend, {a, b, c, binding(-1.0F), binding(1.0F)}, part);
    }
}

void solve(const Backend &backend, const Systems &systems) {
    const auto substitute = [&](const Systems &block) {
        const auto &[m, vectors] = block;
        launch_routine(backend, Routine::substitute, ceil_div(vectors.rows(), narrow_group_size),
                       static_cast<std::int32_t>(m.rows()), std::int32_t{m.transposed ? 1 : 0}, m,
                       m.row_step(), m.col_step(), vectors.rows(), vectors, vectors.row_step(),
                       vectors.col_step());
    };
    systems.solve(block_order, substitute, [&](const Matrix &a, const Matrix &b, const Matrix &c) {
        subtract_product(backend, a, b, c, Part::all);
    });
}

/// `done` rows of the whole matrix come before `a`.
void factor(const Backend &backend, const Matrix &a, std::uint64_t done) {
    const auto order = a.rows();
    if (order <= block_order) {
        launch_routine(backend, Routine::factor, order > 0 ? 1 : 0,
                       static_cast<std::int32_t>(order), a, a.pitch(), done,
                       Matrix{backend.scratch, {}});
        return;
    }
    const auto half = ceil_div(order, 2 * block_order) * block_order; // in whole blocks
    const Matrix corner = a.row_range(0, half).col_range(0, half);
    const Matrix panel = a.row_range(half, order).col_range(0, half);
    const Matrix rest = a.row_range(half, order).col_range(half, order);
    factor(backend, corner, done);
    solve(backend, {corner, panel});
    subtract_product(backend, panel, panel, rest, Part::lower);
    factor(backend, rest, done + half);
}

} // namespace

void gemm(const Launch &launch, const Backend &backend) {
    multiply(backend, Product::of(launch), Part::all);
}

void syrk(const Launch &launch, const Backend &backend) {
    const Matrix a = Matrix::of(launch.args[0]);
    multiply(backend, {a, a, Matrix::of(launch.args[1]), launch.args[2], launch.args[3]},
             Part::lower);
}

void trsm(const Launch &launch, const Backend &backend) { solve(backend, Systems::of(launch)); }

void potrf(const Launch &launch, const Backend &backend) {
    factor(backend, Matrix::of(launch.args[0]), 0);
}

} // namespace het::core::portable
