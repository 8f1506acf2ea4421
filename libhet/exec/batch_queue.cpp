// SPDX-License-Identifier: MIT
#include "exec/batch_queue.hpp"

#include "engines/access_check.hpp"
#include "memory/tiers/cpu_job.hpp"

#include <unistd.h>

namespace het::core {
namespace {

/// A batch is no longer than this, so that other cores get their part.
constexpr float batch_seconds = 20e-6F;
/// Below this, reading the clock would add much to a job, so only some are timed.
constexpr float tiny_seconds = 2e-6F;
constexpr std::uint32_t timed_one_in = 64;
/// About what a job takes of the lock when several threads want that.
constexpr float fetch_seconds = 1e-6F;
/// Jobs come from the submitter's cache, and are asked for this long before they are needed.
constexpr std::uint32_t prefetch_distance = 8;

/// From here on, a job should count in the load of the cores, and can afford a command.
constexpr float long_job = 100e-6F;
/// Work-items that take longer than this may be worth sharing between cores.
constexpr float long_range = 10e-6F;

float expected_seconds(const Job &job) {
    return job.templ->seconds >= 0 ? job.templ->seconds : batch_seconds;
}

/// One long time may be only an interrupt. It has the next jobs timed, and counts if it recurs.
void note_time(LaunchTemplate &templ, float measured) {
    constexpr std::uint32_t cold_runs = 4;
    const bool surprising = measured > (4 * templ.seconds) + fetch_seconds;
    if (templ.seconds < 0 || (templ.samples < cold_runs && !surprising)) {
        templ.seconds = templ.seconds < 0 ? measured : std::min(templ.seconds, measured);
    } else if (!surprising || templ.suspect != 0) {
        templ.seconds += (measured - templ.seconds) / 4;
    }
    templ.suspect = surprising && templ.samples != 0 ? timed_one_in : templ.suspect;
    ++templ.samples;
}

/// Whether the job's data is in the host's memory now. If so, it stays there until the job has run.
bool claim_data(Job &job) {
    bool at_home = true;
    bool alone = true;
    job.templ->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        if (std::ranges::any_of(buffer.spills,
                                [](const auto &spill) { return !spill.second->done; })) {
            at_home = false;
        } else if (!buffer.validity.at_home(rect, writes(use))) {
            alone = false;
            at_home = at_home && (!reads(use) || buffer.validity.at_home(rect, false));
        }
    });
    if (at_home && !alone) {
        job.templ->each_rect(job, [](Buffer &buffer, const Rect &rect, Use use) {
            if (writes(use)) {
                buffer.validity.written(rect, host_memory, nullptr);
            }
        });
    }
    return at_home;
}

void call_source(Job &job) {
    const LaunchTemplate &templ = *job.templ;
    const JobDesc &task = templ.pattern;
    ShortList<Binding> bindings;
    bindings.reserve(task.args.size());
    for (const Arg &arg : task.args) {
        bindings.push_back(arg.binding(task.slice));
    }
    const Operand *operand = templ.operands(job).data();
    for (const LaunchTemplate::Slot &slot : templ.slots) {
        bindings[slot.arg].memory = &operand->buffer->storage.host();
        bindings[slot.arg].view = (operand++)->locate(bindings[slot.arg].view);
    }
    for (const LaunchTemplate::Scalar &scalar : templ.scalars) {
        bindings[scalar.arg].value = job.payload() + scalar.offset;
    }
    OneCore team;
    templ.program->run({task.kernel.get(), task.slice, bindings}, team);
}

void call_native(Job &job, Checks checks) {
    const LaunchTemplate &templ = *job.templ;
    const JobDesc &task = templ.pattern;
    std::array<het_value, HET_MAX_ARGS> values;
    if (templ.slots.size() + templ.scalars.size() != task.args.size()) {
        values = {};
    }
    const Operand *operand = templ.operands(job).data();
    for (const LaunchTemplate::Slot &slot : templ.slots) {
        const Memory &host = operand->buffer->storage.host();
        const Rect view = (operand++)->locate(task.args[slot.arg].view);
        values[slot.arg] = {host.address(view), view.rows, view.cols, host.shape().cols};
    }
    for (const LaunchTemplate::Scalar &scalar : templ.scalars) {
        values[scalar.arg] = {job.payload() + scalar.offset, 0, 0, 0};
    }
    het_call call = native_call(std::span(values).first(task.args.size()), task.slice);
    if (checks == Checks::none) {
        task.kernel->cpu(call);
        return;
    }
    std::array<het_arg_footprint, HET_MAX_ARGS> footprints;
    std::ranges::transform(task.args, footprints.begin(),
                           [](const Arg &arg) { return arg.binding().footprint; });
    call_with_checks(*task.kernel, call, task.slice, footprints, checks);
}

} // namespace

void Batch::run_job(std::uint32_t index) {
    current_ = index;
    const bool timed = seconds_[index] >= 0;
    if (timed) {
        began_[index] = Clock::now();
    }
    try {
        Job &job = *jobs_[index];
        // A job that isn't timed is too short for its buffers to go cold.
        const tiers::CpuJob<Operand> warm(
            job.templ->operands(job).first(timed ? job.templ->slots.size() : 0));
        for (const Operand &operand : job.templ->operands(job)) {
            if (tiers::HostPages *const pages = operand.buffer->storage.pages()) {
                pages->note_cpu_use();
            }
        }
        job.templ->pattern.kernel->cpu ? call_native(job, checks_[index]) : call_source(job);
    } catch (...) {
        error_ = to_failure(current_error());
    }
    if (timed) {
        seconds_[index] = std::chrono::duration<float>(Clock::now() - began_[index]).count();
    }
}

void Batch::run() {
    thread_ = traced_ ? gettid() : 0;
    const auto start = Clock::now();
    // Each claim publishes the job before it, and pairs with the exchange in halt().
    for (std::uint32_t index = 0;
         !error_ && (index = next_.fetch_add(1, std::memory_order_acq_rel)) < size_;) {
        run_job(index);
    }
    late_ = Seconds(Clock::now() - start).count() > (4 * expected_) + (2 * batch_seconds);
}

void BatchQueue::classify_anew(LaunchTemplate &templ) {
    templ.backends_seen = topology_.backend_count();
    templ.native = nullptr;
    const JobDesc &task = templ.pattern;
    if (templ.quick_source != nullptr) {
        templ.native = templ.quick_source;
        templ.busy = &templ.native->backend->busy[task.kernel->fingerprint];
        templ.batch_if_unknown = true;
        templ.short_enough = long_range;
        return;
    }
    if (!task.kernel || !task.kernel->cpu_only() || task.slice.items() == 0) {
        return;
    }
    const DeviceBackend *const wanted = bound_backend(task);
    std::vector<KernelOnBackend *> able;
    for (DeviceBackend &backend : topology_.backends()) {
        KernelOnBackend &kernel = templ.record->on(backend, *task.kernel);
        if (!kernel.refusal && (wanted == nullptr || wanted == &backend)) {
            able.push_back(&kernel);
        }
    }
    const auto on_cores = [](const auto *each) { return each->backend->info().engine == "cpu"; };
    if (able.empty() || !std::ranges::all_of(able, on_cores) ||
        able.front()->backend->processor->pool != 0) {
        return;
    }
    const Slice &slice = task.slice;
    const bool one_group = slice.groups(0) * slice.groups(1) * slice.groups(2) == 1;
    templ.native = able.front();
    templ.busy = &templ.native->backend->busy[task.kernel->fingerprint];
    // With unlike cores, only a job that is too small to be worth a choice does without one.
    templ.batch_if_unknown = one_group && able.size() == 1;
    templ.short_enough = one_group ? long_job : long_range;
    templ.short_enough = able.size() == 1 ? templ.short_enough : tiny_seconds;
}

bool BatchQueue::accepts(Job &job) {
    LaunchTemplate &templ = *job.templ;
    classify(templ);
    return templ.native != nullptr && !job.failure && job.unfinished == job.blockers &&
           (templ.seconds < 0 ? templ.batch_if_unknown : templ.seconds < templ.short_enough) &&
           (!job.detail || job.detail->homeward.empty()) && claim_data(job);
}

void BatchQueue::enqueue(Job &job, bool urgent) {
    urgent ? queue_.push_front(&job) : queue_.push_back(&job);
    queued_seconds_ += job.seconds = expected_seconds(job);
}

void BatchQueue::take(Jobs &ready, bool urgent) {
    std::erase_if(ready, [&](Job *job) {
        const bool taken = accepts(*job);
        if (taken) {
            enqueue(*job, urgent);
        }
        return taken;
    });
}

/// For more batches. Threads that are mostly fetching jobs only keep each other from the lock.
unsigned BatchQueue::room() const {
    if (queue_.empty()) {
        return 0;
    }
    const auto most =
        1 + static_cast<std::size_t>(expected_seconds(*queue_.front()) / fetch_seconds);
    return most > out_.size() ? static_cast<unsigned>(std::min(most - out_.size(), queue_.size()))
                              : 0;
}

unsigned BatchQueue::demand(unsigned cores) {
    const auto batches =
        static_cast<unsigned>(std::clamp(queued_seconds_ / batch_seconds, 0.0, cores - 1.0));
    const unsigned wanted =
        queue_.size() > 1 && batches > 0 ? std::min(batches + 1, room()) : std::min(room(), 1U);
    if (wants_workers() != (wanted != 0)) {
        wanted_.store(wanted != 0, std::memory_order_relaxed);
    }
    return wanted;
}

void BatchQueue::append(Batch &batch, Job &job) {
    LaunchTemplate &templ = *job.templ;
    const bool timed = templ.runs++ % timed_one_in == 0 || templ.samples < 4 ||
                       templ.suspect != 0 || templ.seconds > tiny_seconds || batch.traced_;
    templ.suspect -= templ.suspect != 0 ? 1 : 0;
    job.placed = true;
    ++job.unfinished;
    batch.seconds_[batch.size_] = timed ? 0 : -1;
    batch.checks_[batch.size_] = templ.next_checks(commands_.checks_all());
    batch.jobs_[batch.size_++] = &job;
}

void BatchQueue::add_successors(Batch &batch, float &seconds) {
    const auto has_room = [&] { return batch.size_ < Batch::most_jobs && seconds < batch_seconds; };
    // A job with very many successors would be walked in vain for each batch.
    const auto edges_of = [&](std::uint32_t position) {
        const std::span all(batch.jobs_[position]->successors);
        return all.first(std::min<std::size_t>(all.size(), Batch::most_jobs));
    };
    std::uint32_t walked = 0;
    for (std::uint32_t fetched = 0; walked < batch.size_ && has_room(); ++walked) {
        for (; fetched < std::min(batch.size_, walked + prefetch_distance); ++fetched) {
            for (const Edge &edge : edges_of(fetched)) {
                edge.job().prefetch();
            }
        }
        for (const Edge &edge : edges_of(walked)) {
            Job &next = edge.job();
            if (++next.blockers_in_batch == next.blockers && has_room() &&
                seconds + expected_seconds(next) <= batch_seconds && accepts(next)) {
                seconds += expected_seconds(next);
                append(batch, next);
            }
        }
    }
    while (walked-- > 0) {
        for (const Edge &edge : edges_of(walked)) {
            edge.job().blockers_in_batch = 0;
        }
    }
}

bool BatchQueue::load(Batch &batch) {
    batch.size_ = batch.unloaded_ = 0;
    batch.seen_ = false;
    batch.traced_ = trace_ != nullptr;
    batch.claimed_.reset();
    batch.next_.store(0, std::memory_order_relaxed);
    float seconds = 0;
    batch.light_ = queue_.empty() && out_.empty();
    if (room() == 0) {
        return false;
    }
    std::for_each_n(queue_.begin(), std::min<std::size_t>(queue_.size(), prefetch_distance),
                    [](const Job *job) { job->prefetch(); });
    while (!queue_.empty() && batch.size_ < Batch::most_jobs) {
        if (queue_.size() > prefetch_distance) {
            queue_[prefetch_distance]->prefetch();
        }
        Job &job = *queue_.front();
        if (batch.size_ != 0 && seconds + expected_seconds(job) > batch_seconds) {
            break;
        }
        queue_.pop_front();
        queued_seconds_ -= std::exchange(job.seconds, -1.0F);
        if (job.failure) {
            commands_.seal(job);
        } else {
            seconds += expected_seconds(job);
            append(batch, job);
        }
    }
    if (queue_.empty()) {
        queued_seconds_ = 0;
    }
    add_successors(batch, seconds);
    batch.light_ = batch.size_ < Batch::most_jobs / 2 && seconds < batch_seconds / 4 &&
                   seconds <= tiny_seconds * static_cast<float>(batch.size_);
    batch.expected_ = seconds;
    if (batch.size_ > 1 || (batch.size_ == 1 && seconds < batch_seconds)) {
        out_.push_back(&batch);
        ++started_;
    }
    if (batch.size_ != 0) {
        topology_.processors().front().meter.wake();
    }
    return batch.size_ != 0;
}

/// Takes back the jobs that run() hasn't claimed, and returns how many it has.
std::uint32_t BatchQueue::halt(Batch &batch) {
    if (!batch.claimed_) {
        const auto claimed = batch.next_.exchange(Batch::most_jobs, std::memory_order_acq_rel);
        batch.claimed_ = std::min(claimed, batch.size_);
        std::erase(out_, &batch);
        for (auto index = batch.size_; index-- > *batch.claimed_;) {
            Job &job = *batch.jobs_[index];
            job.placed = false;
            --job.unfinished;
            if (job.blockers == 0) {
                enqueue(job, true);
            }
        }
    }
    return *batch.claimed_;
}

void BatchQueue::unload_until(Batch &batch, std::uint32_t end) {
    const DeviceBackend &cores = topology_.backends().front();
    const double each_core = 1.0 / cores.info().units;
    const std::uint32_t first = batch.unloaded_;
    double seconds = 0;
    for (auto &index = batch.unloaded_; index < end; ++index) {
        Job &job = *batch.jobs_[index];
        LaunchTemplate &templ = *job.templ;
        const float measured = batch.seconds_[index];
        if (measured >= 0 && templ.native != nullptr) {
            note_time(templ, measured);
            if (batch.checks_[index] != Checks::all) {
                templ.native->history.observe(templ.pattern.work.size(), Seconds(measured));
            }
            templ.native->occupancy = each_core;
        }
        job.seconds = measured >= 0 ? measured : templ.seconds;
        seconds += job.seconds;
        *templ.busy += Seconds(job.seconds * each_core);
        if (UsageCounters::watched()) {
            commands_.counters().count(job, cores);
        }
        if (trace_ != nullptr) {
            trace_->add({.device = cores.processor->name,
                         .thread = batch.thread_,
                         .name = templ.pattern.kernel->name,
                         .job = job.serial,
                         .begin = batch.began_[index],
                         .end = batch.began_[index] + policy::Load::ticks(Seconds(measured)),
                         .failed = job.failure != nullptr});
        }
        commands_.count_down(job);
    }
    cores.processor->gate.count(batch.unloaded_ - first,
                                Seconds(std::max(seconds, 0.0) * each_core));
}

void BatchQueue::unload(Batch &batch) {
    const auto claimed = halt(batch);
    for (auto index = batch.unloaded_; batch.late_ && index < claimed; ++index) {
        batch.jobs_[index]->templ->suspect = timed_one_in;
    }
    if (batch.error_) {
        Job &failed = *batch.jobs_[claimed - 1];
        failed.failure = std::exchange(batch.error_, nullptr);
        failed.invalidates_outputs = true;
    }
    unload_until(batch, claimed);
}

void BatchQueue::break_up(Batch &batch) {
    if (const auto claimed = halt(batch); claimed != 0) {
        unload_until(batch, claimed - 1);
        // Its like go one by one until they are known to be quick again.
        LaunchTemplate &templ = *batch.jobs_[claimed - 1]->templ;
        templ.seconds = std::max(templ.seconds, batch_seconds);
        templ.samples = std::min(templ.samples, 1U);
    }
}

void BatchQueue::break_up_stuck() {
    for (auto index = out_.size(); index-- > 0;) {
        if (Batch &batch = *out_[index]; std::exchange(batch.seen_, true)) {
            break_up(batch);
        }
    }
}

} // namespace het::core
