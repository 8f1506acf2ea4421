// SPDX-License-Identifier: MIT
#include "base/error.hpp"
#include "cholesky_run.hpp"

#include <CLI/CLI.hpp>

#include <csignal>

int main(int argc, char **argv) {
    std::signal(SIGXFSZ, SIG_IGN); // a write past `ulimit -f` then fails, and is cleaned up after

    cholesky::Options options;
    CLI::App app("Solves A x = b for a symmetric positive-definite A, by tiled Cholesky.",
                 "het-cholesky");
    app.set_version_flag("--version", std::string("het-cholesky ") + het_version());
    const auto count = CLI::Range(1, INT32_MAX);
    auto *file = app.add_option("A", options.a, "The matrix; by default a generated one");
    file->type_name("A.npy");
    app.add_option("B", options.b,
                   "A vector, or a column for each right-hand side; by default ones")
        ->type_name("b.npy");
    app.add_option("--out", options.out, "Save the solution")->type_name("x.npy");
    app.add_option("--size", options.size, "Of the generated matrix")
        ->capture_default_str()
        ->check(count)
        ->excludes(file);
    app.add_option("--seed", options.seed, "Of the generated matrix")
        ->capture_default_str()
        ->excludes(file);
    app.add_option("--tile", options.tile, "A tile's side; by default 256")->check(count);
    app.add_option_function<std::string>(
           "--type", [&](const auto &name) { options.type = name == "f32" ? HET_F32 : HET_F64; },
           "To compute in; by default f32 if the files are, and else f64")
        ->transform(CLI::IsMember({"f32", "f64"}, CLI::ignore_case));
    app.add_option("--device", options.device, "Use only this one of `het devices`")
        ->type_name("NAME");

    try {
        app.parse(argc, argv);
        cholesky::run(options);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    } catch (const std::exception &error) {
        std::fflush(stdout);
        fmt::print(stderr, "het-cholesky: {}\n", error.what());
        return dynamic_cast<const het::core::Error *>(&error) ? 2 : 1;
    }
    return 0;
}
