// SPDX-License-Identifier: MIT
// libhet and the simulator run one scheduler, so the same events must give the same placements.
#include "api/boundary.hpp"
#include "model/host_backed_device.hpp"
#include "rig.hpp"

#include <fmt/ranges.h>

#include <random>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace het::sim {
namespace {

constexpr std::array speeds{1.0, 2.3, 6.1};

/// The time that libhet places jobs by.
std::atomic<double> simulated_seconds{0};

core::Clock::time_point simulated_now() {
    return core::Clock::time_point(
        std::chrono::duration_cast<core::Clock::duration>(Seconds(simulated_seconds.load())));
}

/// Each launch ends only when the test has ended its job, whose number is the kernel's name.
class SteppedDevice final : public core::simulated::HostBackedDevice {
public:
    SteppedDevice(std::uint8_t index, const std::vector<double> &times,
                  const std::deque<std::atomic<bool>> &ended)
        : HostBackedDevice({.engine = "stepped",
                            .name = fmt::format("d{}", index),
                            .uuid = {static_cast<std::uint8_t>(index + 1)},
                            .memory_bytes = 1U << 20U}),
          speed_(speeds.at(index)), times_(times), ended_(ended) {}

    std::shared_ptr<core::Fence> launch(core::Program & /*program*/, const core::Launch &launch,
                                        core::After /*after*/) override {
        const std::size_t job = std::stoul(launch.kernel->name);
        return std::make_shared<Stepped>(Seconds(times_[job] / speed_), ended_[job]);
    }
    std::shared_ptr<core::Fence> upload(const core::Copy & /*copy*/,
                                        core::After /*after*/) override {
        throw std::logic_error("the jobs have no buffers");
    }
    std::shared_ptr<core::Fence> download(const core::Copy &copy, core::After after) override {
        return upload(copy, after);
    }

private:
    struct Stepped final : core::Fence {
        Stepped(Seconds length, const std::atomic<bool> &flag) : time(length), ended(flag) {}
        std::optional<Seconds> wait(std::chrono::nanoseconds /*patience*/) override {
            std::this_thread::yield();
            return ended ? std::optional(time) : std::nullopt;
        }
        Seconds time;
        const std::atomic<bool> &ended;
    };

    double speed_;
    const std::vector<double> &times_;
    const std::deque<std::atomic<bool>> &ended_;
};

class SamePlacements : public testing::TestWithParam<unsigned> {
protected:
    static constexpr std::size_t count = 40;

    SamePlacements() {
        std::mt19937 random(GetParam());
        for (std::size_t job = 0; job < count; ++job) {
            times.push_back(std::uniform_real_distribution(0.01, 0.2)(random));
            inputs.emplace_back();
            for (auto left = job < 12 ? 0 : random() % 3; left > 0; --left) {
                inputs.back().insert(random() % job);
            }
            ended.emplace_back(true);
        }
    }

    [[nodiscard]] Scenario scenario() const {
        std::string platform;
        for (std::size_t index = 0; index < speeds.size(); ++index) {
            platform += fmt::format("[[device]]\nname = 'd{}'\nkind = 'gpu'\nspeed = {}\n", index,
                                    speeds.at(index));
        }
        std::string workload;
        for (std::size_t job = 0; job < count; ++job) {
            workload += fmt::format("[[task]]\nname = 't{}'\ntime = {}\nafter = [{}]\n", job,
                                    times[job], fmt::join(inputs[job], ", "));
        }
        return scenario_of(platform, workload);
    }

    /// Its devices count as calibrated, and have no time of dispatch, as the simulator's have none.
    Context make_context() {
        core::RuntimeOptions options{.now = simulated_now};
        options.more_devices = [this](core::Devices &devices) {
            for (std::size_t index = 0; index < speeds.size(); ++index) {
                devices.push_back(std::make_unique<SteppedDevice>(index, times, ended));
            }
        };
        const auto runtime = std::make_shared<core::Runtime>(std::move(options));
        for (const core::DeviceHandle *device : runtime->devices.list()) {
            const core::Locked locked(runtime->lock);
            device->backend->calibration = core::Stage::done;
            device->backend->model.profile.dispatch = {};
        }
        return Context(new het_context{runtime});
    }

    std::vector<double> times; ///< at speed 1
    std::vector<std::set<std::size_t>> inputs;
    std::deque<std::atomic<bool>> ended;
};

TEST_P(SamePlacements, ComeFromTheSameEvents) {
    const sim::Run simulated = run_queue(scenario(), {});
    std::vector<Span> spans(simulated.spans.begin(), simulated.spans.end());
    std::ranges::sort(spans, {}, &Span::end);
    ASSERT_EQ(spans.size(), count);

    // libhet first learns each kernel's time on each device, as the simulator knows it.
    simulated_seconds = 0;
    Context context = make_context();
    std::vector<Kernel<>> kernels;
    for (std::size_t job = 0; job < count; ++job) {
        kernels.push_back(cpu_kernel(std::to_string(job), [](Item) {}));
        for (const Device &device : context.devices()) {
            for (unsigned run = 0; run <= policy::History::full_confidence; ++run) {
                context.submit(kernels.back(), {.device = device}).wait();
            }
        }
        ended[job] = false;
    }

    Promise start(context);
    std::vector<Event> events;
    for (std::size_t job = 0; job < count; ++job) {
        std::vector<het_event *> after{start.event().get()};
        for (const std::size_t input : inputs[job]) {
            after.push_back(events[input].get());
        }
        events.push_back(context.submit(kernels[job], {.after = after}));
    }
    start.keep();
    std::set<Id> used;
    for (const Span &span : spans) {
        simulated_seconds = span.end.count();
        ended[span.job] = true;
        if (!events[span.job].wait_for(std::chrono::seconds(30))) {
            ADD_FAILURE() << "job " << span.job << " is behind another in libhet";
            break;
        }
        EXPECT_EQ(events[span.job].shares().at(0).device, fmt::format("d{}", span.where))
            << "job " << span.job;
        used.insert(span.where);
    }
    EXPECT_EQ(used.size(), speeds.size());
    std::ranges::fill(ended, true);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SamePlacements, testing::Range(0U, 16U));

} // namespace

} // namespace het::sim
