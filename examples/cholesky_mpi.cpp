// SPDX-License-Identifier: MIT
#include "cholesky_mpi.hpp"

#include "base/error.hpp"
#include "cholesky_run.hpp"
#include "cholesky_system.hpp"
#include "npy/output.hpp"

#include <CLI/CLI.hpp>

namespace {

using cholesky::Options;
using het::npy::Array;

template <class T>
void factor(het::Context &context, het::mpi::Communicator &world, Array a, const Options &options) {
    const std::uint64_t n = a.rows();
    const std::uint64_t side =
        std::max(options.tile.value_or(256), (n - 1) / cholesky::max_tiles + 1);
    cholesky::Distributed<T> tiles(context, world, a.as<T>(), n, side);
    const bool first = world.rank() == 0;
    a = Array(a.type(), {first ? n : 0, n});
    het::npy::Outputs outputs;
    if (first && !options.out.empty()) {
        outputs.add(options.out, a);
    }
    if (first) {
        fmt::print("Factoring {} by {} in tiles of {}, on {} ranks\n", n, n, side, world.size());
        std::fflush(stdout);
    }

    const double start = MPI_Wtime();
    tiles.factor();
    const auto l = first ? std::optional(het::Buffer<T>(context, a.as<T>(), n, n)) : std::nullopt;
    tiles.gather(l ? &*l : nullptr);
    context.wait();
    if (first) {
        l->read();
        fmt::print("Took {:.3f} s\n", MPI_Wtime() - start);
        for (std::uint64_t row = 0; row < n; ++row) {
            std::ranges::fill(a.as<T>().subspan((row * n) + row + 1, n - row - 1), T{});
        }
        outputs.commit();
    }
}

/// Any failure ends all ranks, since the others may be waiting for this one's messages.
void run_rank(const Options &options) {
    het::Context context;
    het::mpi::Communicator world(context);
    try {
        Array a = (options.a.empty() ? cholesky::generate(options.size, HET_F64, options.seed)
                                     : cholesky::load(options.a, "", {}))
                      .a;
        const auto of_type = a.type() == HET_F32 ? factor<float> : factor<double>;
        of_type(context, world, std::move(a), options);
    } catch (const std::exception &error) {
        fmt::print(stderr, "het-cholesky-mpi: rank {}: {}\n", world.rank(), error.what());
        // The rank whose own job failed has the cause, so it gets a moment to tell it.
        if (const auto *const of_job = dynamic_cast<const het::Error *>(&error);
            of_job != nullptr && of_job->code() == ECANCELED) {
            std::this_thread::sleep_for(std::chrono::seconds(5));
        }
        MPI_Abort(MPI_COMM_WORLD, dynamic_cast<const het::core::Error *>(&error) ? 2 : 1);
    }
}

} // namespace

int main(int argc, char **argv) {
    Options options;
    CLI::App app("Factors a symmetric positive-definite A as L L', on the ranks of mpirun.",
                 "het-cholesky-mpi");
    const auto count = CLI::Range(1, INT32_MAX);
    auto *file = app.add_option("A", options.a, "The matrix; by default a generated one");
    file->type_name("A.npy");
    app.add_option("--out", options.out, "Save the factor")->type_name("L.npy");
    app.add_option("--size", options.size, "Of the generated matrix")
        ->capture_default_str()
        ->check(count)
        ->excludes(file);
    app.add_option("--tile", options.tile, "A tile's side; by default 256")->check(count);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted);
    run_rank(options);
    MPI_Finalize();
}
