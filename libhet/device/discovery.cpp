// SPDX-License-Identifier: MIT
#include "device/discovery.hpp"

#include "base/paths.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace het::core {
namespace {

/// Whether the machine has a driver for the engine, so that its user wants to hear of any trouble.
bool has_driver(std::string_view engine) {
    const Section section(Section::library);
    return engine == "cuda" && dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

} // namespace

void refuse_vendor_during_exit(std::string_view engine) {
    if (exiting()) {
        throw Error(ESHUTDOWN, "the process is exiting, and {} can no longer be set up", engine);
    }
}

Discovery::Discovery(const RuntimeOptions &options, ContextLock &lock, Topology &topology,
                     cpu::Pools &pools, EnergySources &energy, ProfileSync &profiles,
                     BoardFollower &board, Warnings &warnings, CommitSetup commit)
    : options_(options), lock_(lock), topology_(topology), pools_(pools), energy_(energy),
      profiles_(profiles), board_(board), warnings_(warnings), commit_(std::move(commit)) {
    if (std::ranges::count(options.engines, "cpu") != 0) {
        for (std::size_t index = 0; index < options.clusters.size(); ++index) {
            topology.add_cores(options.clusters[index], index);
        }
    }
    energy.read_kernel_models();
}

void Discovery::start() {
    if (stage_ == Stage::untouched) {
        thread.post([this] { find_devices(); });
        stage_ = Stage::under_way;
    }
}

void Discovery::finish(Locked &locked) {
    if (!done()) {
        start();
        const BlockingWait blocking(pools_.own());
        locked.wait([this]() HET_LOCKED { return done(); });
    }
}

void Discovery::cancel() {
    Locked locked(lock_);
    lock_.setup_ended.notify_all(); // for those that wait until `closing`
    locked.wait([this]() HET_LOCKED { return stage_ != Stage::under_way; });
    stage_ = Stage::done;
}

/// Returns a line for each engine that failed.
std::string Discovery::ask_engines(Devices &devices) {
    static const Lineage vendors_loaded_in;
    std::string left_out;
    for (const std::string &engine : options_.engines) {
        if (engine == "cpu" || closing) {
            continue;
        }
        try {
            const Section section(Section::library);
            if (engine != "accel") {
                if (vendors_loaded_in.inherited()) {
                    throw Error(ENOTSUP, "it doesn't survive a fork()");
                }
                refuse_vendor_during_exit(engine);
            }
            reinterpret_cast<decltype(&het_engine_discover)>(
                plugin_symbol(engine, "het_engine_discover"))(options_.engine_options, devices);
        } catch (...) {
            // A plug-in that can't load only means that its vendor's stack isn't installed.
            if (const Error error = current_error();
                error.code() != ELIBACC || options_.engines_chosen || has_driver(engine)) {
                const auto text =
                    fmt::format("the {} engine is left out: {}", engine, error.what());
                left_out += '\n' + text;
                warnings_.add(text);
            }
        }
    }
    return left_out;
}

void Discovery::find_devices() {
    profiles_.load();
    Devices devices;
    std::string left_out = ask_engines(devices);
    if (options_.more_devices) {
        options_.more_devices(devices);
    }
    {
        const Locked locked(lock_);
        for (auto &device : devices) {
            try {
                topology_.add(std::move(device));
            } catch (...) {
                warnings_.add(current_error().what());
            }
        }
        topology_.left_out = std::move(left_out);
        profiles_.apply();
        board_.apply();
    }
    energy_.read_kernel_models();
    energy_.fit();
    board_.refresh();
    commit_([this]() HET_LOCKED {
        for (Processor &processor : topology_.processors()) {
            if (processor.cluster != nullptr) {
                energy_.start_meter(processor);
            }
        }
        stage_ = Stage::done;
    });
}

} // namespace het::core
