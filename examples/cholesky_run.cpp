// SPDX-License-Identifier: MIT
#include "cholesky_run.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/units.hpp"
#include "cholesky.hpp"
#include "cholesky_system.hpp"
#include "npy/output.hpp"
#include "tools/het/text.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

namespace cholesky {
namespace {

namespace core = het::core;
using het::cli::si;
using het::npy::Array;

/// What one device did.
struct Tally {
    unsigned jobs = 0;
    core::Seconds time{};
    core::Joules energy;
    std::set<std::string_view> energy_origins;
};

std::uint64_t choose_tile(const Options &options, std::uint64_t size) {
    const auto least = core::ceil_div(size, max_tiles);
    const auto tile = options.tile.value_or(std::max<std::uint64_t>(256, least));
    if (tile < least) {
        throw core::Error(EINVAL, "the limit is {} tiles a side: --tile must be at least {}",
                          max_tiles, least);
    }
    return std::min(tile, size);
}

het::Device choose_device(const het::Context &context, const std::string &name) {
    try {
        return name.empty() ? het::Device() : context.device(name);
    } catch (const het::Error &error) {
        throw core::Error(error.code(), "{}", error.what());
    }
}

void print_warnings(const het::Context &context) {
    while (const char *warning = het_context_warning(context.get())) {
        fmt::print(stderr, "het-cholesky: warning: {}\n", warning);
    }
}

/// Jobs that depend on a failed one come after it, so the first failure is the cause.
void wait(const std::vector<Step> &steps, std::uint64_t size, std::uint64_t tile) {
    for (const auto &step : steps) {
        try {
            step.event.wait();
        } catch (const het::Error &error) {
            if (error.code() != EDOM) {
                throw;
            }
            throw core::Error(EDOM,
                              "the matrix is not positive definite: its factorisation fails in "
                              "rows {} to {}",
                              step.row, std::min(step.row + tile, size) - 1);
        }
    }
}

void print_devices(const std::vector<Step> &steps) {
    std::map<std::string, Tally> devices;
    for (const auto &step : steps) {
        for (const auto &share : step.event.shares()) {
            auto &tally = devices[share.device];
            ++tally.jobs;
            tally.time += core::Seconds(share.seconds);
            tally.energy += {share.joules};
            tally.energy_origins.insert(het::cli::origin_name(share.energy_origin));
        }
    }
    for (const auto &[name, tally] : devices) {
        fmt::print("  {:<8} {} jobs, run time {}, energy {} ({})\n", name, tally.jobs,
                   si(tally.time.count(), "s", HET_MEASURED), si(tally.energy.value, "J"),
                   fmt::join(tally.energy_origins, " and "));
    }
}

/// `x` holds b, and becomes the solution.
template <class T>
void solve(het::Context &context, const System &system, Array &x, std::uint64_t tile,
           het::Device device) {
    const auto n = system.size();
    auto factor = convert(system.a, system.a.type());
    const het::Buffer<T> a(context, factor.as<T>(), n, n);
    const het::Buffer<T> b(context, x.as<T>(), n, system.sides());

    const auto start = core::Clock::now();
    Tiled<T> tiled(context, a, tile, {.device = device});
    tiled.factor();
    tiled.solve(b);
    wait(tiled.steps(), n, tile);
    b.read();
    const core::Seconds elapsed = core::Clock::now() - start;

    fmt::print("Ran {} jobs in {}, with start-up and copies:\n", tiled.steps().size(),
               si(elapsed.count(), "s", HET_MEASURED));
    print_devices(tiled.steps());
    print_warnings(context);
}

} // namespace

void run(const Options &options) {
    const auto system = options.a.empty()
                            ? generate(options.size, options.type.value_or(HET_F64), options.seed)
                            : load(options.a, options.b, options.type);
    const auto type = system.a.type();
    const auto tile = choose_tile(options, system.size());
    auto x = convert(system.b, type);
    het::npy::Outputs outputs;
    if (!options.out.empty()) {
        outputs.add(options.out, x);
    }

    het::Context context;
    print_warnings(context);
    const auto device = choose_device(context, options.device);
    fmt::print("Solving {} equations in {} for {} right-hand side{}, in tiles of {}\n",
               system.size(), core::name_of(type), system.sides(), system.sides() == 1 ? "" : "s",
               tile);
    std::fflush(stdout);
    (type == HET_F32 ? solve<float> : solve<double>)(context, system, x, tile, device);

    const auto error = residual(system, x);
    fmt::print("Relative residual {:.2e} (the limit is {:.2e})\n", error, residual_limit(system));
    if (error > residual_limit(system)) {
        throw std::runtime_error("the residual is too large, so the solution isn't saved");
    }
    try {
        outputs.commit();
    } catch (const core::Error &failure) {
        throw std::runtime_error(failure.what());
    }
}

} // namespace cholesky
