// SPDX-License-Identifier: MIT
#include "graph/failure_log.hpp"

#include <cstdio>
#include <ranges>

namespace het::core {
namespace {

/// It bounds the memory of a program that ignores failures for ever.
constexpr std::size_t most_unseen = 1U << 16U;
constexpr std::size_t most_named = 3;

bool was_seen(const Failure &failure) { return failure->seen; }

} // namespace

Error error_of(const Job &job) {
    if (job.cause != FailureCause::predecessor || job.kind == JobKind::host_access) {
        return {job.failure->code(), "{}", job.failure->what()};
    }
    return {ECANCELED, "cancelled, since a job that it depends on failed: {}", job.failure->what()};
}

void FailureLog::add(Job &job) {
    if (job.kind == JobKind::kernel && !first_) {
        first_ = JobRef(job);
    }
    // A promise's failure comes from the program, and a replay's is that of one of its jobs.
    if (job.kind == JobKind::barrier || std::exchange(job.failure->logged, true)) {
        return;
    }
    if (unseen_.size() >= prune_at_) {
        std::erase_if(unseen_, was_seen);
        unseen_.resize(std::min(unseen_.size(), most_unseen));
        prune_at_ = (2 * unseen_.size()) + least_kept;
    }
    unseen_.push_back(job.failure);
}

Error FailureLog::with_unseen(const Error &first) {
    std::erase_if(unseen_, [](const Failure &each) { return each->seen.exchange(true); });
    std::string text = first.what();
    for (const Failure &other : unseen_ | std::views::take(most_named)) {
        text += fmt::format("\nAnother job failed too: {}", other->what());
    }
    if (unseen_.size() > most_named) {
        text += fmt::format("\nSo did {} more.", unseen_.size() - most_named);
    }
    unseen_.clear();
    return {first.code(), "{}", text};
}

std::optional<Error> FailureLog::take() {
    if (const JobRef job = std::exchange(first_, {})) {
        job->failure->seen = true;
        return with_unseen(error_of(*job));
    }
    std::erase_if(unseen_, was_seen);
    if (unseen_.empty()) {
        return std::nullopt;
    }
    unseen_.front()->seen = true;
    return with_unseen(Error(*unseen_.front()));
}

void FailureLog::print_unseen() {
    first_ = {};
    std::erase_if(unseen_, [](const Failure &each) { return each->requested; });
    if (const auto error = take()) {
        std::fprintf(stderr, "het: a job failed, and the program never asked for its result: %s\n",
                     error->what());
    }
}

} // namespace het::core
