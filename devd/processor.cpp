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

/// Each run of a registered memory's pages is a mapping, and a process may have about 65,000.
constexpr std::uint64_t most_extents = 32768;

/// All of the process's devices share it.
Budget &extents() {
    static Budget budget(most_extents, ENOMEM, "the daemon", "runs of registered pages");
    return budget;
}

/// One user leaves a quarter to the others, unless that is less than one.
std::uint64_t users_part(std::uint64_t total) {
    return total > 1 ? total - core::ceil_div(total, 4) : total;
}

het_msg_hello describe(const InProcessRunner &runner, const Processor::Options &options) {
    const core::DeviceInfo &info = runner.device().info();
    het_msg_hello hello{.head = {.kind = HET_MSG_HELLO, .size = sizeof hello},
                        .version = HET_PROTOCOL_VERSION,
                        .units = info.units,
                        .features = HET_FEATURE_POINTERS | HET_FEATURE_PREEMPT |
                                    HET_FEATURE_REGISTER | HET_FEATURE_SEGMENTS,
                        .memory_bytes = options.memory_bytes,
                        .flops = static_cast<std::uint64_t>(info.nominal_flops)};
    if (options.workers != 0) {
        hello.features |= HET_FEATURE_OPENCL_C | (info.engine == "cuda" ? HET_FEATURE_CUDA : 0);
    }
    hello.features |= runner.discrete() == nullptr ? HET_FEATURE_IN_PLACE : 0;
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
      hello_(describe(*daemon_, options_)),
      budget_(options_.memory_bytes, ENOMEM, "the device", "bytes"),
      workers_(options_.workers, EAGAIN, "the device", "workers"),
      store_(daemon_, room_on(*daemon_, options_.device_bytes)), device_lock_(overrun),
      energy_(daemon_->device(), found.name.substr(0, found.name.find('/'))) {
    options_.device.name = found.name;
}

std::shared_ptr<Processor::Quota> Processor::quota_of(std::uint16_t user) {
    const Lock lock(mutex_);
    auto quota = quotas_[user].lock();
    if (!quota) {
        const auto part = [user](std::uint64_t amount) { return user != 0 ? amount : UINT64_MAX; };
        // NOLINTNEXTLINE(modernize-make-shared): a Budget can't be moved into place
        quota.reset(new Quota{
            {budget_, part(options_.user_bytes.value_or(users_part(options_.memory_bytes))),
             "the user"},
            {workers_, part(users_part(options_.workers)), "the user"},
            {extents(), part(users_part(most_extents)), "the user"}});
        quotas_[user] = quota;
    }
    return quota;
}

std::shared_ptr<Worker> Processor::start_worker(const std::shared_ptr<Quota> &quota,
                                                std::shared_ptr<FifoLock> run_lock,
                                                const WaitContext &wait_context) {
    // A worker may outlive its context for a moment.
    auto place = std::make_shared<std::pair<std::shared_ptr<Quota>, Budget::Charge>>(
        quota, quota->workers.take(1));
    return std::make_shared<Worker>(options_.worker, options_.device, std::move(run_lock),
                                    std::move(place), wait_context);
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
