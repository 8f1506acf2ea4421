// SPDX-License-Identifier: MIT
// Finding, opening, compiling for and measuring devices. Each is asked for under the runtime's
// lock, done by a background thread without it, and ends in prepared().
#include "base/paths.hpp"
#include "base/text.hpp"
#include "engines/cpu/cores.hpp"
#include "engines/simulated/device.hpp"
#include "runtime/headroom.hpp"
#include "runtime/measure.hpp"
#include "runtime/runtime.hpp"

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

std::unique_ptr<Program> compile_on(Route &route, const Kernel &kernel, const Extent &group) {
    try {
        return route.device->compile(kernel, group);
    } catch (const Error &error) {
        if (route.discrete()) {
            throw_if_full(*route.arena.device, error);
        }
        throw;
    }
}

} // namespace

void Runtime::prepared(Lock &lock) {
    Effects effects;
    sharing_.describe();
    scheduler_.unpark(ready_);
    settle(effects, true);
    lock.unlock();
    progress_.notify_all();
    carry_out(effects);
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

void Runtime::start_opening(Route &route) {
    if (route.opening == Stage::untouched) {
        route.builder.post([this, &route] { open_route(route); }, discoverer_);
        route.opening = Stage::under_way;
        route.opening_since = Clock::now();
    }
}

void Runtime::open_route(Route &route) {
    Failure error;
    std::array<std::unique_ptr<Lane>, 3> lanes;
    std::uint64_t free_bytes = 0;
    const auto start = Clock::now();
    try {
        const Section section(Section::library);
        refuse_during_exit(route.info().engine);
        route.device->open();
        for (auto &lane : std::span(lanes).first(route.discrete() ? lanes.size() : 0)) {
            lane = std::make_unique<Lane>(
                *route.arena.device, static_cast<Lane::Listener &>(*this), trace_ != nullptr,
                &lane == &lanes[Op::launch] ? &route.processor->gate : nullptr);
        }
        free_bytes = route.discrete() ? route.arena.device->free_bytes() : 0;
    } catch (...) {
        error = to_failure({ENODEV, "it didn't start: {}", current_error().what()});
        warn(fmt::format("{} is left out, as {}", route.processor->name, error->what()));
    }
    Lock lock(mutex_);
    route.opening = Stage::over;
    route.broken = error;
    route.profile.start = Clock::now() - start;
    route.start_unsaved = !error;
    route.lanes = std::move(lanes);
    if (!error) {
        route.arena.shrink_to(free_bytes);
        route.arena.on_free = [lane = route.lanes[Op::upload].get()] { lane->trim_later(); };
        start_meter(*route.processor);
    }
    for (const auto &lane : route.lanes) {
        if (lane && route.info().polled) {
            polled_lanes_.at(polled_count_) = lane.get();
            ++polled_count_;
        }
    }
    prepared(lock);
}

void Runtime::build(const Offer &offer, const Task &task) {
    Route &route = offer.route();
    Build &build = *offer.build;
    if (build.stage != Stage::untouched) {
        return;
    }
    if (task.kernel->fused) {
        build.program = std::make_unique<Program>(); // its Sequence has the members'
        build.stage = Stage::over;
        return;
    }
    if (task.kernel->cpu && route.info().engine == "cpu") {
        build.program = route.device->compile(*task.kernel, task.slice.group); // only wraps it
        build.stage = Stage::over;
        return;
    }
    start_opening(route);
    route.builder.post(
        [this, &route, &build, kernel = task.kernel, group = task.slice.group] {
            std::unique_ptr<Program> program;
            Lock lock(mutex_);
            auto error = route.broken;
            lock.unlock();
            try {
                const Section section(Section::library);
                refuse_during_exit(route.info().engine);
                program = error ? nullptr : compile_on(route, *kernel, group);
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

void Runtime::measure(Route &route) {
    if (route.measuring != Stage::untouched) {
        return;
    }
    start_opening(route);
    try {
        route.measurer.post([this, &route] { measure_route(route); });
        route.measuring = Stage::under_way;
    } catch (const std::system_error &error) {
        // It waits for jobs that need the setup thread, so it can't share that.
        warnings_.push_back(
            fmt::format("{} could not be measured: {}", route.processor->name, error.what()));
        route.measuring = Stage::over;
    }
}

void Runtime::measure_route(Route &route) {
    const auto run = [&](Task task) {
        if (closing_) {
            throw Error(ECANCELED, "the context is closing");
        }
        task.target = &route.target;
        const auto job = submit(task, {}, true);
        wait(*job);
        if (job->failure) {
            throw Error(*job->failure);
        }
        if (job->shares) {
            return job->shares->front();
        }
        return job->seconds >= 0 ? share_in_train(*job) : Share{};
    };

    Lock lock(mutex_);
    progress_.wait(lock, [&] { return route.opening == Stage::over; });
    policy::DeviceProfile profile = route.profile;
    const bool broken = route.broken != nullptr;
    bool measured = false;
    lock.unlock();
    try {
        if (!broken && simulated::stated_by(*route.device) == nullptr) {
            profile = measure_device(*route.device, profile, run);
            measured = true;
        }
    } catch (...) {
        if (!closing_) {
            warn(fmt::format("{} could not be measured: {}", route.processor->name,
                             current_error().what()));
        }
    }
    lock.lock();
    route.profile = profile;
    route.profile_is_the_boards = route.profile_is_the_boards && !measured;
    route.profile_unsaved = measured;
    route.measuring = Stage::over;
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
    Route &route = *target.first_route();
    if (anew && route.measuring == Stage::over) {
        route.measuring = Stage::untouched;
    }
    route.processor->gate.present = true;
    report_demand();
    start_opening(route);
    measure(route);
    await(lock, [&] { return route.opening == Stage::over && route.measuring == Stage::over; });
    if (route.broken) {
        throw Error(route.broken->code(), "{}: {}", route.processor->name, route.broken->what());
    }
}

Runtime::Trial::Trial(Runtime &runtime, const Task &task) : form_(task), job_(JobRef::make(0)) {
    job_->form = &form_;
    job_->request = std::make_unique<Request>(task);
    const Lock lock(runtime.mutex_);
    form_.record = &runtime.catalog_.record_of(task.kernel);
}

/// Starts each device that can run the job and compiles for it. Returns how long each that wasn't
/// ready was expected to take. Without `in_full`, a job's only device isn't measured.
std::vector<std::pair<Offer, Seconds>> Runtime::prepare_all(const Job &job, Lock &lock,
                                                            bool in_full) {
    if (in_full || !job.request->kernel->cpu_only()) {
        await_discovery(lock);
    }
    // A route that fails to compile makes way for the processor's next one, so go round until all
    // that is on offer is ready.
    std::vector<std::pair<Offer, Seconds>> starts;
    for (bool all_ready = false; !all_ready;) {
        all_ready = true;
        const auto quotes = scheduler_.quotes(job);
        const bool measured = in_full || quotes.size() > 1;
        for (const auto &[offer, option] : quotes) {
            const auto ready = [&offer = offer, measured] {
                return offer.build->stage == Stage::over &&
                       (!measured || offer.route().measuring == Stage::over);
            };
            if (!ready()) {
                all_ready = false;
                starts.emplace_back(offer, option.start);
                prepare(offer, *job.request, measured);
                await(lock, ready);
            }
        }
    }
    return starts;
}

std::vector<Verdict> Runtime::explain(const Task &task) {
    const Trial trial(*this, task);
    Lock lock(mutex_);
    const auto starts = prepare_all(trial.job(), lock, true);
    return scheduler_.explain(trial.job(), starts);
}

} // namespace het::core
