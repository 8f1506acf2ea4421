// SPDX-License-Identifier: MIT
#include "api/boundary.hpp"

#include "policy/goal.hpp"

#include <cmath>

namespace het::core::api {

namespace {

struct Texts {
    std::string error, warning;
};

/// exit() destroys its thread's objects before the static ones, whose destructors may still make
/// calls. These get new texts, which are never freed.
Texts &texts() {
    constinit thread_local Texts *own = nullptr;
    struct Owner {
        ~Owner() { delete std::exchange(own, nullptr); }
    };
    if (own == nullptr) {
        own = new Texts;
        thread_local const Owner owner;
    }
    return *own;
}

} // namespace

std::string &last_error() { return texts().error; }
std::string &last_warning() { return texts().warning; }

int report(const Error &error) noexcept { return het_fail(-error.code(), error.what()); }

int report_current() noexcept {
    try {
        return report(current_error());
    } catch (...) {
        return het_fail(-ENOMEM, "out of memory");
    }
}

int result_of(const Job &job) noexcept {
    if (!job.failure) {
        return 0;
    }
    job.failure->seen = true;
    return guarded([&] { return report(error_of(job)); });
}

std::size_t stride_of(const void *array, const char *name) {
    constexpr std::uint32_t largest = 4096;
    const auto size = required(static_cast<const std::uint32_t *>(array), name);
    if (size == 0 || size > largest || size % alignof(std::uint64_t) != 0) {
        throw Error(EINVAL, "'{}' has struct_size {}; set it to the struct's sizeof", name, size);
    }
    return size;
}

void read_sized(void *into, std::size_t size, const void *from, std::size_t stride,
                const char *name) {
    const std::span bytes(static_cast<const char *>(from), stride);
    if (stride < size) {
        std::memset(into, 0, size);
    } else if (std::ranges::any_of(bytes.subspan(size), [](char byte) { return byte != 0; })) {
        throw Error(E2BIG, "'{}' sets fields that this version of het doesn't know", name);
    }
    std::memcpy(into, from, std::min(size, stride));
}

Jobs jobs_of(het_event *const *after, std::uint64_t count) {
    Jobs jobs;
    for (std::size_t index = 0; index < count; ++index) {
        jobs.push_back(&job_of((&required(after, "after"))[index]));
    }
    return jobs;
}

void check_live(std::span<Job *const> after, const Runtime &runtime) {
    for (std::size_t index = 0; index < after.size(); ++index) {
        if (after[index]->owner != &runtime) {
            throw Error(EINVAL, "event {} of 'after' {}", index + 1,
                        after[index]->kind == JobKind::recorded ? "was only recorded"
                                                                : "belongs to another context");
        }
    }
}

std::string source_of(const char *text) {
    const std::string_view source(text != nullptr ? text : "",
                                  text != nullptr ? strnlen(text, HET_MAX_SOURCE_BYTES + 1) : 0);
    if (source.size() > HET_MAX_SOURCE_BYTES) {
        throw Error(E2BIG, "a source may have at most {} bytes", HET_MAX_SOURCE_BYTES);
    }
    return std::string(source);
}

Clock::time_point limit_after(double seconds) {
    constexpr double century = 3e9;
    if (std::isnan(seconds) || seconds < 0) {
        throw Error(EINVAL, "the time to wait must be 0 or more, not {}", seconds);
    }
    return Clock::now() +
           std::chrono::duration_cast<Clock::duration>(Seconds(std::min(seconds, century)));
}

std::optional<Seconds> deadline_of(double seconds) {
    if (!std::isfinite(seconds) || seconds < 0) {
        throw Error(EINVAL, "a deadline must be finite and not negative, not {}", seconds);
    }
    return seconds > 0 ? std::optional(Seconds(seconds)) : std::nullopt;
}

std::optional<policy::Weights> weights_of(std::uint32_t goal, double time, double energy) {
    if (checked(goal, HET_GOAL_WEIGHTS, "goal") != HET_GOAL_WEIGHTS) {
        return policy::weights_of(static_cast<het_goal>(goal));
    }
    if (!std::isfinite(time + energy) || time < 0 || energy < 0 || time + energy == 0) {
        throw Error(EINVAL, "the weights ({} and {}) must be finite, not negative, and not both 0",
                    time, energy);
    }
    return policy::Weights{time, energy};
}

} // namespace het::core::api

using namespace het::core;

const char *het_version() { return HET_VERSION; }

const char *het_last_error() { return api::last_error().c_str(); }

int het_fail(int code, const char *message) {
    try {
        api::last_error() = message != nullptr ? message : "";
    } catch (...) {
        api::last_error().clear();
    }
    return code;
}

const char *het_type_name(uint32_t type) {
    return type < types.size() ? types.at(type).name : nullptr;
}

size_t het_type_size(uint32_t type) { return type < types.size() ? types.at(type).size : 0; }
