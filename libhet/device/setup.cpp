// SPDX-License-Identifier: MIT
// Finding, opening, compiling for and measuring devices. Each is asked for under the runtime's
// lock, done by a background thread without it, and ends in prepared().
#include "base/paths.hpp"
#include "base/text.hpp"
#include "context/runtime.hpp"
#include "device/calibration.hpp"
#include "device/headroom.hpp"
#include "engines/cpu/cores.hpp"
#include "model/simulated_device.hpp"

#include <dlfcn.h>

namespace het::core {

namespace {

/// exit() destroys the vendors' compilers, possibly before a static destructor waits for a job.
void refuse_during_exit(std::string_view engine) {
    if (exiting() && (engine == "cuda" || engine == "opencl")) {
        throw Error(ESHUTDOWN, "the process is exiting, and {} can no longer be set up", engine);
    }
}

/// Whether the machine has a driver for the engine, so that its user wants to hear of any trouble.
bool has_driver(std::string_view engine) {
    const Section section(Section::library);
    return engine == "cuda" && dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

std::unique_ptr<Program> compile_on(DeviceBackend &backend, const Kernel &kernel,
                                    const Extent &group) {
    try {
        return backend.device->compile(kernel, group);
    } catch (const Error &error) {
        if (backend.discrete()) {
            throw_if_full(*backend.arena.device, error);
        }
        throw;
    }
}

} // namespace

void Runtime::prepared(Lock &lock) {
    Deferred deferred;
    leases_.describe();
    scheduler_.unpark(ready_);
    settle(deferred, true);
    lock.unlock();
    progress_.notify_all();
    run_deferred(deferred);
}

void Runtime::warn(std::string text) {
    constexpr std::size_t most = 64;
    const Lock lock(mutex_);
    if (warnings_.size() < most) {
        warnings_.push_back(std::move(text));
    }
}

std::optional<std::string> Runtime::take_warning() {
    const Lock lock(mutex_);
    if (warnings_.empty()) {
        return std::nullopt;
    }
    auto text = std::move(warnings_.front());
    warnings_.pop_front();
    return text;
}

void Runtime::add_cores() {
    auto &clusters = options_.clusters;
    if (clusters.empty()) {
        const auto cpus = allowed_cpus();
        clusters = {{cpus}};
        try {
            if (cpu::may_be_unlike(cpus)) {
                reinterpret_cast<decltype(&het_hwloc_clusters)>(
                    plugin_symbol("hwloc", "het_hwloc_clusters"))(cpus, clusters);
            }
        } catch (...) {
            warn(fmt::format("all cores are taken to be alike: {}", current_error().what()));
        }
        clusters = cpu::share_threads(std::move(clusters), options_.cpu_threads);
    }
    pools_ = std::make_unique<cpu::Pools>(clusters);
    if (std::ranges::count(options_.engines, "cpu") != 0) {
        for (std::size_t index = 0; index < clusters.size(); ++index) {
            topology_.add_cores(clusters[index], index);
            read_kernel_model(topology_.processors().back());
        }
        cores_gate_ = &topology_.processors().front().gate;
    }
}

void Runtime::discover() {
    if (discovery_ == Stage::untouched) {
        discoverer_.post([this] { find_engines(); });
        discovery_ = Stage::under_way;
    }
}

void Runtime::find_engines() {
    static const Lineage vendors_loaded_in;
    recall();
    Devices devices;
    std::string left_out;
    for (const std::string &engine : options_.engines) {
        if (engine == "cpu" || closing_) {
            continue;
        }
        try {
            if (engine != "accel" && vendors_loaded_in.inherited()) {
                throw Error(ENOTSUP, "it doesn't survive a fork()");
            }
            const Section section(Section::library);
            refuse_during_exit(engine);
            reinterpret_cast<decltype(&het_engine_discover)>(
                plugin_symbol(engine, "het_engine_discover"))(options_.engine_options, devices);
        } catch (...) {
            // A plug-in that can't load only means that its vendor's stack isn't installed.
            if (const Error error = current_error();
                error.code() != ELIBACC || options_.engines_chosen || has_driver(engine)) {
                const auto text =
                    fmt::format("the {} engine is left out: {}", engine, error.what());
                left_out += '\n' + text;
                warn(text);
            }
        }
    }
    if (options_.more_devices) {
        options_.more_devices(devices);
    }

    Lock lock(mutex_);
    for (auto &device : devices) {
        try {
            topology_.add(std::move(device));
        } catch (...) {
            warnings_.emplace_back(current_error().what());
        }
    }
    for (Processor &processor : topology_.processors()) {
        if (processor.cluster == nullptr) {
            read_kernel_model(processor);
        } else {
            start_meter(processor);
        }
    }
    topology_.left_out = std::move(left_out);
    topology_.learn(stored_);
    scheduler_.follow_board(Clock::now(), true);
    discovery_ = Stage::over;
    prepared(lock);
}

void Runtime::await_discovery(Lock &lock) {
    discover();
    await(lock, [this] { return discovered(); });
}

void Runtime::start_opening(DeviceBackend &backend) {
    if (backend.opening == Stage::untouched) {
        backend.builder.post([this, &backend] { open_backend(backend); }, discoverer_);
        backend.opening = Stage::under_way;
        backend.opening_since = Clock::now();
    }
}

void Runtime::open_backend(DeviceBackend &backend) {
    Failure error;
    std::array<std::unique_ptr<DeviceQueue>, 3> lanes;
    std::uint64_t free_bytes = 0;
    const auto start = Clock::now();
    try {
        const Section section(Section::library);
        refuse_during_exit(backend.info().engine);
        backend.device->open();
        for (auto &queue : std::span(lanes).first(backend.discrete() ? lanes.size() : 0)) {
            queue = std::make_unique<DeviceQueue>(
                *backend.arena.device, static_cast<DeviceQueue::Listener &>(*this),
                trace_ != nullptr,
                &queue == &lanes[Command::launch] ? &backend.processor->gate : nullptr);
        }
        free_bytes = backend.discrete() ? backend.arena.device->free_bytes() : 0;
    } catch (...) {
        error = to_failure({ENODEV, "it didn't start: {}", current_error().what()});
        warn(fmt::format("{} is left out, as {}", backend.processor->name, error->what()));
    }
    Lock lock(mutex_);
    backend.opening = Stage::over;
    backend.broken = error;
    backend.profile.start = Clock::now() - start;
    backend.start_unsaved = !error;
    backend.lanes = std::move(lanes);
    if (!error) {
        backend.arena.shrink_to(free_bytes);
        backend.arena.on_free = [queue = backend.lanes[Command::upload].get()] {
            queue->trim_later();
        };
        start_meter(*backend.processor);
    }
    for (const auto &queue : backend.lanes) {
        if (queue && backend.info().polled) {
            polled_queues_.at(polled_count_) = queue.get();
            ++polled_count_;
        }
    }
    prepared(lock);
}

void Runtime::build(const Candidate &candidate, const JobDesc &task) {
    DeviceBackend &backend = candidate.backend();
    Build &build = *candidate.build;
    if (build.stage != Stage::untouched) {
        return;
    }
    if (task.kernel->fused) {
        build.program = std::make_unique<Program>(); // its Sequence has the members'
        build.stage = Stage::over;
        return;
    }
    if (task.kernel->cpu && backend.info().engine == "cpu") {
        build.program = backend.device->compile(*task.kernel, task.slice.group); // only wraps it
        build.stage = Stage::over;
        return;
    }
    start_opening(backend);
    backend.builder.post(
        [this, &backend, &build, kernel = task.kernel, group = task.slice.group] {
            std::unique_ptr<Program> program;
            Lock lock(mutex_);
            auto error = backend.broken;
            lock.unlock();
            try {
                const Section section(Section::library);
                refuse_during_exit(backend.info().engine);
                program = error ? nullptr : compile_on(backend, *kernel, group);
            } catch (...) {
                error = to_failure(current_error());
            }
            lock.lock();
            build.program = std::move(program);
            build.error = std::move(error);
            build.next_serial = submitted_;
            build.stage = Stage::over;
            build.since = Clock::now();
            prepared(lock);
        },
        discoverer_);
    build.stage = Stage::under_way;
    build.since = Clock::now();
}

void Runtime::measure(DeviceBackend &backend) {
    if (backend.measuring != Stage::untouched) {
        return;
    }
    start_opening(backend);
    try {
        backend.measurer.post([this, &backend] { measure_backend(backend); });
        backend.measuring = Stage::under_way;
    } catch (const std::system_error &error) {
        // It waits for jobs that need the setup thread, so it can't share that.
        warnings_.push_back(
            fmt::format("{} could not be measured: {}", backend.processor->name, error.what()));
        backend.measuring = Stage::over;
    }
}

void Runtime::measure_backend(DeviceBackend &backend) {
    const auto run = [&](JobDesc task) {
        if (closing_) {
            throw Error(ECANCELED, "the context is closing");
        }
        task.target = &backend.target;
        const auto job = submit(task, {}, true);
        wait(*job);
        if (job->failure) {
            throw Error(*job->failure);
        }
        if (job->shares) {
            return job->shares->front();
        }
        return job->seconds >= 0 ? share_in_batch(*job) : Share{};
    };

    Lock lock(mutex_);
    progress_.wait(lock, [&] { return backend.opening == Stage::over; });
    policy::DeviceProfile profile = backend.profile;
    const bool broken = backend.broken != nullptr;
    bool measured = false;
    lock.unlock();
    try {
        if (!broken && simulated::stated_by(*backend.device) == nullptr) {
            profile = measure_device(*backend.device, profile, run);
            measured = true;
        }
    } catch (...) {
        if (!closing_) {
            warn(fmt::format("{} could not be measured: {}", backend.processor->name,
                             current_error().what()));
        }
    }
    lock.lock();
    backend.profile = profile;
    backend.profile_is_the_boards = backend.profile_is_the_boards && !measured;
    backend.profile_unsaved = measured;
    backend.measuring = Stage::over;
    prepared(lock);
    save();
}

std::vector<Target *> Runtime::devices() {
    Lock lock(mutex_);
    await_discovery(lock);
    std::vector<Target *> targets;
    for (Processor &processor : topology_.processors()) {
        targets.push_back(&processor.target);
    }
    return targets;
}

Target &Runtime::find_device(std::string_view name) {
    const std::string wanted = lower_case(name);
    Lock lock(mutex_);
    if (topology_.find(wanted) == nullptr) {
        await_discovery(lock);
    }
    if (Target *target = topology_.find(wanted)) {
        return *target;
    }
    std::string names;
    for (const Processor &processor : topology_.processors()) {
        append_item(names, fmt::format("{} ({})", processor.name, processor.engines));
    }
    throw Error(ENOENT, "unknown device '{}'; there {}{}", name,
                names.empty() ? "is none" : "are: " + names, topology_.left_out);
}

void Runtime::open(const Target &target, bool anew) {
    discoverer_.start();
    recall();
    Lock lock(mutex_);
    DeviceBackend &backend = *target.first_backend();
    if (anew && backend.measuring == Stage::over) {
        backend.measuring = Stage::untouched;
    }
    backend.processor->gate.present = true;
    report_demand();
    start_opening(backend);
    measure(backend);
    await(lock, [&] { return backend.opening == Stage::over && backend.measuring == Stage::over; });
    if (backend.broken) {
        throw Error(backend.broken->code(), "{}: {}", backend.processor->name,
                    backend.broken->what());
    }
}

Runtime::Trial::Trial(Runtime &runtime, const JobDesc &task) : form_(task), job_(JobRef::make(0)) {
    job_->templ = &form_;
    job_->detail = std::make_unique<JobDetail>(task);
    const Lock lock(runtime.mutex_);
    form_.record = &runtime.catalog_.record_of(task.kernel);
}

/// Starts each device that can run the job and compiles for it. Returns how long each that wasn't
/// ready was expected to take. Without `in_full`, a job's only device isn't measured.
std::vector<std::pair<Candidate, Seconds>> Runtime::prepare_all(const Job &job, Lock &lock,
                                                                bool in_full) {
    if (in_full || !job.detail->kernel->cpu_only()) {
        await_discovery(lock);
    }
    // A backend that fails to compile makes way for the processor's next one, so go round until all
    // that is on candidate is ready.
    std::vector<std::pair<Candidate, Seconds>> starts;
    for (bool all_ready = false; !all_ready;) {
        all_ready = true;
        const auto estimates = scheduler_.estimates(job);
        const bool measured = in_full || estimates.size() > 1;
        for (const auto &[candidate, option] : estimates) {
            const auto ready = [&candidate = candidate, measured] {
                return candidate.build->stage == Stage::over &&
                       (!measured || candidate.backend().measuring == Stage::over);
            };
            if (!ready()) {
                all_ready = false;
                starts.emplace_back(candidate, option.start);
                prepare(candidate, *job.detail, measured);
                await(lock, ready);
            }
        }
    }
    return starts;
}

std::vector<Explanation> Runtime::explain(const JobDesc &task) {
    const Trial trial(*this, task);
    Lock lock(mutex_);
    const auto starts = prepare_all(trial.job(), lock, true);
    return scheduler_.explain(trial.job(), starts);
}

} // namespace het::core
