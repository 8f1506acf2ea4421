// SPDX-License-Identifier: MIT
#include "process.hpp"

#include "sharing/policy_overrides.hpp"

namespace het::shim {
namespace {

namespace board = core::board;

core::policy::Terms terms_from_environment() {
    try {
        return board::read_overrides().terms();
    } catch (const core::Error &) {
        return {}; // the program has damaged the variable, which is no reason to fail its calls
    }
}

std::unique_ptr<board::MemoryLedger> open_ledger(const std::vector<board::ProgramScope> &scopes) {
    const bool limited =
        std::ranges::any_of(scopes, [](const auto &scope) { return scope.gpu_memory.has_value(); });
    try {
        return limited ? std::make_unique<board::MemoryLedger>() : nullptr;
    } catch (const core::Error &) {
        return nullptr; // `het exec` could open it, so this process has been confined since
    }
}

} // namespace

Gpu::Gpu(Ordinal number, const Uuid &own_uuid, const std::vector<board::ProgramScope> &scopes,
         board::MemoryLedger *ledger)
    : ordinal(number), identity{.name = board::to_name(fmt::format("gpu{}", number)),
                                .uuid = own_uuid,
                                .kind = HET_DEVICE_GPU,
                                .units = 1,
                                .name_is_local = 1},
      memory(number, own_uuid, scopes, ledger), reporter(pacer, identity.name, [this] {
          memory.refresh();
          return memory.budget.own();
      }) {}

Process::Process()
    : leases_(lock_, warnings_, terms_from_environment(),
              {[this] { return describe_gpus(); }, [] {}}, board::Role::shim) {
    const auto scopes = board::program_scopes();
    ledger_ = open_ledger(scopes);
    int count = 0;
    driver.cuDeviceGetCount(&count);
    for (Ordinal ordinal = 0; ordinal < count; ++ordinal) {
        Uuid uuid{};
        driver.cuDeviceGetUuid_v2(&uuid, ordinal);
        gpus_.emplace_back(ordinal, uuid, scopes, ledger_.get());
    }
    {
        const core::Locked locked(lock_);
        leases_.start();
    }
    leases_.await_first_attempt();
}

void Process::start() {
    [[maybe_unused]] static const int once = [] {
        instance.store(new Process, std::memory_order_release);
        // It is registered after the driver's own handlers, and so runs before them.
        return std::atexit(stop);
    }();
}

void Process::stop() {
    if (Process *const process = get()) {
        instance = nullptr;
        for (Gpu &gpu : process->gpus_) {
            gpu.reporter.stop();
        }
        // The program's remaining handlers may take long, and it has no more claim to the GPU.
        process->leases_.stop();
    }
}

std::vector<core::LeaseClient::Processor> Process::describe_gpus() {
    std::vector<core::LeaseClient::Processor> processors;
    processors.reserve(gpus_.size());
    for (Gpu &gpu : gpus_) {
        processors.push_back({&gpu.pacer.gate, gpu.identity});
    }
    return processors;
}

Gpu *Process::gpu(Ordinal ordinal) {
    return ordinal >= 0 && std::cmp_less(ordinal, gpus_.size()) ? &gpus_[ordinal] : nullptr;
}

Gpu *Process::gpu_of(Context context) {
    thread_local struct {
        Context context;
        std::uint64_t generation;
        Gpu *gpu;
    } last{};
    const std::uint64_t generation = generation_.load(std::memory_order_relaxed);
    if (last.context != context || last.generation != generation) {
        const DriverCallGuard guard(context);
        Ordinal ordinal = -1;
        if (context == nullptr || driver.cuCtxGetDevice(&ordinal) != success) {
            return nullptr;
        }
        last = {context, generation, gpu(ordinal)};
    }
    return last.gpu;
}

void Process::forget_contexts() {
    ++generation_;
    for (Gpu &gpu : gpus_) {
        gpu.pacer.forget_events();
    }
}

} // namespace het::shim
