// SPDX-License-Identifier: MIT
#include "processor.hpp"

namespace het::devd {
namespace {

using namespace std::chrono_literals;

/// Short slices slow a matrix product down by a fifth, so a queue that is alone gets long ones.
constexpr auto slice_when_shared = 5ms;
constexpr auto slice_when_alone = 100ms;
/// The longest that a slice waits for the one before it, which may never end.
constexpr auto overrun = 20ms;
/// Operations a second, until a built-in has been timed.
constexpr double first_rate = 1e8;

het_msg_hello describe(const core::DeviceInfo &info, const Processor::Options &options) {
    het_msg_hello hello{.head = {.kind = HET_MSG_HELLO, .size = sizeof hello},
                        .version = HET_PROTOCOL_VERSION,
                        .units = info.units,
                        .features = HET_FEATURE_POINTERS | HET_FEATURE_PREEMPT,
                        .memory_bytes = options.memory_bytes,
                        .flops = static_cast<std::uint64_t>(info.nominal_flops)};
    if (options.workers != 0) {
        hello.features |= HET_FEATURE_OPENCL_C | (info.engine == "cuda" ? HET_FEATURE_CUDA : 0);
    }
    hello.features |= info.float64 ? HET_FEATURE_FLOAT64 : 0;
    std::ranges::copy(info.uuid, hello.uuid);
    fmt::format("{} ({} of het-devd)", info.description, options.device.name)
        .copy(hello.description, sizeof hello.description - 1);
    return hello;
}

std::optional<std::uint64_t> room_on(const InProcessRunner &runner, std::uint64_t most) {
    if (runner.discrete() == nullptr) {
        return std::nullopt;
    }
    return std::min(most, runner.discrete()->free_bytes());
}

} // namespace

Processor::Processor(Options options, FoundDevice found)
    : options_(std::move(options)),
      daemon_(std::make_shared<InProcessRunner>(std::move(found.device))),
      hello_(describe(daemon_->device().info(), options_)),
      budget_(options_.memory_bytes, ENOMEM, "the device", "bytes"),
      workers_(options_.workers, EAGAIN, "the device", "workers"),
      store_(daemon_, budget_, room_on(*daemon_, options_.device_bytes)), device_lock_(overrun) {
    options_.device.name = found.name;
}

std::shared_ptr<Worker> Processor::start_worker(std::shared_ptr<FifoLock> run_lock,
                                                const WaitContext &wait_context) {
    return std::make_shared<Worker>(options_.worker, options_.device, std::move(run_lock),
                                    workers_.take(1), wait_context);
}

RateEstimator &Processor::estimator_of(const core::Kernel &builtin) {
    const Lock lock(mutex_);
    return estimators_.try_emplace(&builtin, first_rate).first->second;
}

core::Seconds Processor::slice_time(std::uint64_t context, std::uint32_t queue) {
    const Lock lock(mutex_);
    const auto now = core::Clock::now();
    const std::pair current(context, queue);
    // A queue that starts well after another has finished doesn't count as sharing the device.
    if (last_queue_ != current && now < last_slice_ + 2 * slice_when_alone) {
        shared_until_ = now + 1s;
    }
    last_queue_ = current;
    last_slice_ = now;
    return now < shared_until_ ? slice_when_shared : slice_when_alone;
}

} // namespace het::devd
