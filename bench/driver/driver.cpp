// SPDX-License-Identifier: MIT
// het.ko and het-devd, from inside the test VM. The host's rival runs while the guest waits.
#include "driver.hpp"

#include "device/energy/counter.hpp"
#include "guest_run.hpp"
#include "product.hpp"

#ifdef HET_BENCH_CUDA
#include "../cuda.hpp"
#endif

#include <fmt/core.h>

namespace bench {
namespace {

constexpr std::size_t large = 4096, medium = 2048;

std::string both(double first, double second) {
    return fmt::format("{} and {}", duration(first), duration(second));
}

/// The host's side of each turn that het-bench-guest asks for.
class Rival {
public:
    Rival(std::string device, unsigned threads)
        : device_(std::move(device)),
          context_({.struct_size = sizeof(het_context_desc), .cpu_threads = threads}) {}

    double operator()(const std::string &name) {
        if (name == "memory") {
            return devd_private_bytes();
        }
        if (name == "upload") {
            return upload();
        }
        const auto memory = name.ends_with("wrapped") ? TimedProduct::Memory::wrapped
                                                      : TimedProduct::Memory::pinned;
        const std::size_t side = name == "resident" ? medium : large;
        TimedProduct &product =
            products_.try_emplace({side, memory}, context_, device_, side, memory).first->second;
        return name == "resident" ? product.resident(resident_count) : product.round_trip();
    }

private:
    static double upload() {
#ifdef HET_BENCH_CUDA
        const cuda::Pinned<std::byte> from(registered_upload_bytes);
        cuda::OnDevice<std::byte> to(registered_upload_bytes);
        return race({[&] { cuda::copy(to, from); }}).front();
#else
        throw std::runtime_error("het-bench was built without CUDA");
#endif
    }

    std::string device_;
    het::Context context_;
    std::map<std::pair<std::size_t, TimedProduct::Memory>, TimedProduct> products_;
};

std::pair<double, double> guest_and_host(const GuestFigures &figures, const std::string &name) {
    return {median(figures.at(name)), median(figures.at("host " + name))};
}

void report_products(Report &report, const GuestFigures &figures, const std::string &where,
                     double target) {
    const auto title = [&](const char *what) {
        return fmt::format("{} gemm {}, {}: guest over host", where, large, what);
    };
    const auto [guest, host] = guest_and_host(figures, "trip");
    report.add(title("round trip"), guest / host, Bound::at_most, target, both(guest, host));
    for (const auto &[name, what] :
         {std::pair("first", "the first one"), std::pair("wrapped", "wrapped memory")}) {
        const auto [ours, theirs] = guest_and_host(figures, name);
        report.add(title(what), ours / theirs, both(ours, theirs));
    }
}

void report_pointers(Report &report, const GuestFigures &figures, const char *where,
                     double target) {
    const auto time = [&](const char *name) { return figures.at(name).front(); };
    report.add(fmt::format("upload 4 MiB {}: rate of small pages over huge", where),
               time("huge") / time("small"), Bound::at_least, target,
               fmt::format("{}; {} from a GEM buffer", both(time("small"), time("huge")),
                           duration(time("buffer"))));
}

} // namespace

void driver_on_cpu(Report &report) {
    Rival rival("cpu0", 1);
    const GuestFigures figures =
        run_guest("--disk null --devd-arg=--threads=1", "het-bench-guest null pointers own wrapped",
                  std::ref(rival));
    const auto time = [&](const char *name) { return figures.at(name).front(); };
    report.add("io_uring batches: rate over ioctl pairs", time("pair") / time("batched"),
               Bound::at_least, 5, both(time("batched"), time("pair")) + " a job");
    report.add("null job: time over a virtio-blk read", time("pair") / time("disk"), Bound::at_most,
               1.5, both(time("pair"), time("disk")));
    report_pointers(report, figures, "with an IOMMU", 0.1);
    report_pointers(report, run_guest("--iommu none", "het-bench-guest pointers"), "without one",
                    0.25);
    report_products(report, figures, "CPU", 1.1);
    constexpr double matrix_bytes = large * large * sizeof(float);
    report.add("het-devd's own memory over one of the matrices", time("host memory") / matrix_bytes,
               Bound::at_most, 1, fmt::format("{:.0f} MiB", time("host memory") / (1U << 20U)));
}

void driver_on_gpu(Report &report) {
    if (!find_device(het::Context(), "gpu0/cuda")) {
        report.skip("gemm through the driver on a GPU", "this machine has no CUDA device");
        return;
    }
    Rival rival("gpu0", 0);
    const GuestFigures figures =
        run_guest("--accel gpu0", "het-bench-guest own wrapped upload resident", std::ref(rival));
    report_products(report, figures, "GPU", 2);
    const auto [ours, theirs] = guest_and_host(figures, "upload");
    report.add("upload from registered pages: rate over cudaMemcpy from pinned ones", theirs / ours,
               Bound::at_least, 0.7,
               fmt::format("{:.1f} and {:.1f} GB/s", registered_upload_bytes / ours / 1e9,
                           registered_upload_bytes / theirs / 1e9));
    const auto [guest, host] = guest_and_host(figures, "resident");
    report.add(fmt::format("{} resident gemms of {}: guest over host", resident_count, medium),
               guest / host, Bound::at_most, 1.1, both(guest, host));
}

void driver_energy(Report &report) {
    const het::Context context;
    const auto gpu = find_device(context, "gpu0/cuda");
    const auto counter =
        gpu ? het::core::energy::open_nvml(std::to_array(gpu->info().uuid)) : nullptr;
    if (!counter) {
        report.skip("joules through the driver", "no GPU here has NVML's energy counter");
        return;
    }
    const GuestFigures figures =
        run_guest("--accel gpu0", "het-bench-guest energy",
                  [&](const std::string & /*turn*/) { return counter->read().value; });
    const double jobs = figures.at("jobs").front();
    const double idle = figures.at("idle").front();
    const double measured = figures.at("host counter").back() - figures.at("host counter").front();
    report.add(
        "joules that the guest sees, over NVML's", (jobs + idle) / measured,
        fmt::format("{:.0f} J for its jobs and {:.0f} J idle; {:.0f} J", jobs, idle, measured));
}

void driver_bystander(Report &report) {
    const GuestFigures figures = run_guest("--local cpu0 --devd-arg=--threads=1",
                                           "../../tests/selftests/run ../vm/selftests/bystander");
    for (const auto &[name, what] :
         {std::pair("syrk", "a long syrk"), std::pair("fuse", "a stalled FUSE page"),
          std::pair("copies", "copies and invalidations"),
          std::pair("resets", "resets of another device"),
          std::pair("cancel", "cancels of 2,047 jobs")}) {
        const double beside = median(figures.at(name));
        const double idle = median(figures.at(fmt::format("{}.idle", name)));
        report.add(
            fmt::format("null job beside {}: p99 over idle", what), beside / idle, Bound::at_most,
            3,
            fmt::format("{}; at worst {}", both(beside, idle),
                        duration(std::ranges::max(figures.at(fmt::format("{}.worst", name))))));
    }
}

} // namespace bench
