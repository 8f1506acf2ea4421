// SPDX-License-Identifier: MIT
#include "runtime/express.hpp"

#include "engines/access_check.hpp"
#include "memory/tiers/cpu_job.hpp"

#include <unistd.h>

namespace het::core {
namespace {

/// A train is no longer than this, so that other cores get their part.
constexpr float train_seconds = 20e-6F;
/// Below this, reading the clock would add much to a job, so only some are timed.
constexpr float tiny_seconds = 2e-6F;
constexpr std::uint32_t timed_one_in = 64;
/// About what a job takes of the lock when several threads want that.
constexpr float fetch_seconds = 1e-6F;
/// Jobs come from the submitter's cache, and are asked for this long before they are needed.
constexpr std::uint32_t cars_ahead = 8;

/// From here on, a job should count in the load of the cores, and can afford a command.
constexpr float long_job = 100e-6F;
/// Work-items that take longer than this may be worth sharing between cores.
constexpr float long_range = 10e-6F;

float expected_seconds(const Job &job) {
    return job.form->seconds >= 0 ? job.form->seconds : train_seconds;
}

/// One long time may be only an interrupt. It has the next jobs timed, and counts if it recurs.
void note_time(Form &form, float measured) {
    constexpr std::uint32_t cold_runs = 4;
    const bool surprising = measured > (4 * form.seconds) + fetch_seconds;
    if (form.seconds < 0 || (form.samples < cold_runs && !surprising)) {
        form.seconds = form.seconds < 0 ? measured : std::min(form.seconds, measured);
    } else if (!surprising || form.suspect != 0) {
        form.seconds += (measured - form.seconds) / 4;
    }
    form.suspect = surprising && form.samples != 0 ? timed_one_in : form.suspect;
    ++form.samples;
}

/// Whether the job's data is in the host's memory now. If so, it stays there until the job has run.
bool claim_data(Job &job) {
    bool at_home = true;
    bool alone = true;
    job.form->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        if (std::ranges::any_of(buffer.spills,
                                [](const auto &spill) { return !spill.second->done; })) {
            at_home = false;
        } else if (!buffer.validity.at_home(rect, writes(use))) {
            alone = false;
            at_home = at_home && (!reads(use) || buffer.validity.at_home(rect, false));
        }
    });
    if (at_home && !alone) {
        job.form->each_rect(job, [](Buffer &buffer, const Rect &rect, Use use) {
            if (writes(use)) {
                buffer.validity.written(rect, host_memory, nullptr);
            }
        });
    }
    return at_home;
}

void call_source(Job &job) {
    const Form &form = *job.form;
    const Task &task = form.pattern;
    Few<Binding> bindings;
    bindings.reserve(task.args.size());
    for (const Arg &arg : task.args) {
        bindings.push_back(arg.binding(task.slice));
    }
    const Operand *operand = form.operands(job).data();
    for (const Form::Slot &slot : form.slots) {
        bindings[slot.arg].memory = &operand->buffer->storage.host();
        bindings[slot.arg].view = (operand++)->locate(bindings[slot.arg].view);
    }
    for (const Form::Scalar &scalar : form.scalars) {
        bindings[scalar.arg].value = job.payload() + scalar.offset;
    }
    OneCore team;
    form.program->run({task.kernel.get(), task.slice, bindings}, team);
}

void call_native(Job &job, Checks checks) {
    const Form &form = *job.form;
    const Task &task = form.pattern;
    std::array<het_value, HET_MAX_ARGS> values;
    if (form.slots.size() + form.scalars.size() != task.args.size()) {
        values = {};
    }
    const Operand *operand = form.operands(job).data();
    for (const Form::Slot &slot : form.slots) {
        const Memory &host = operand->buffer->storage.host();
        const Rect view = (operand++)->locate(task.args[slot.arg].view);
        values[slot.arg] = {host.address(view), view.rows, view.cols, host.shape().cols};
    }
    for (const Form::Scalar &scalar : form.scalars) {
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

void Train::run_car(std::uint32_t index) {
    current_ = index;
    const bool timed = seconds_[index] >= 0;
    if (timed) {
        began_[index] = Clock::now();
    }
    try {
        Job &job = *cars_[index];
        // A job that isn't timed is too short for its buffers to go cold.
        const tiers::CpuJob<Operand> warm(
            job.form->operands(job).first(timed ? job.form->slots.size() : 0));
        for (const Operand &operand : job.form->operands(job)) {
            if (tiers::HostPages *const pages = operand.buffer->storage.pages()) {
                pages->note_cpu_use();
            }
        }
        job.form->pattern.kernel->cpu ? call_native(job, checks_[index]) : call_source(job);
    } catch (...) {
        error_ = to_failure(current_error());
    }
    if (timed) {
        seconds_[index] = std::chrono::duration<float>(Clock::now() - began_[index]).count();
    }
}

void Train::run() {
    thread_ = traced_ ? gettid() : 0;
    const auto start = Clock::now();
    // Each claim publishes the job before it, and pairs with the exchange in halt().
    for (std::uint32_t index = 0;
         !error_ && (index = next_.fetch_add(1, std::memory_order_acq_rel)) < size_;) {
        run_car(index);
    }
    late_ = Seconds(Clock::now() - start).count() > (4 * expected_) + (2 * train_seconds);
}

void Express::classify_anew(Form &form) {
    form.routes_seen = topology_.route_count();
    form.native = nullptr;
    const Task &task = form.pattern;
    if (form.quick_source != nullptr) {
        form.native = form.quick_source;
        form.busy = &form.native->route->busy[task.kernel->fingerprint];
        form.dares = true;
        form.short_enough = long_range;
        return;
    }
    if (!task.kernel || !task.kernel->cpu_only() || task.slice.items() == 0) {
        return;
    }
    const Route *const wanted = bound_route(task);
    std::vector<KernelOnRoute *> able;
    for (Route &route : topology_.routes()) {
        KernelOnRoute &kernel = form.record->on(route, *task.kernel);
        if (!kernel.refusal && (wanted == nullptr || wanted == &route)) {
            able.push_back(&kernel);
        }
    }
    const auto on_cores = [](const auto *each) { return each->route->info().engine == "cpu"; };
    if (able.empty() || !std::ranges::all_of(able, on_cores) ||
        able.front()->route->processor->pool != 0) {
        return;
    }
    const Slice &slice = task.slice;
    const bool one_group = slice.groups(0) * slice.groups(1) * slice.groups(2) == 1;
    form.native = able.front();
    form.busy = &form.native->route->busy[task.kernel->fingerprint];
    // With unlike cores, only a job that is too small to be worth a choice does without one.
    form.dares = one_group && able.size() == 1;
    form.short_enough = one_group ? long_job : long_range;
    form.short_enough = able.size() == 1 ? form.short_enough : tiny_seconds;
}

bool Express::accepts(Job &job) {
    Form &form = *job.form;
    classify(form);
    return form.native != nullptr && !job.failure && job.unfinished == job.blockers &&
           (form.seconds < 0 ? form.dares : form.seconds < form.short_enough) &&
           (!job.request || job.request->homeward.empty()) && claim_data(job);
}

void Express::enqueue(Job &job, bool urgent) {
    urgent ? queue_.push_front(&job) : queue_.push_back(&job);
    queued_seconds_ += job.seconds = expected_seconds(job);
}

void Express::take(Jobs &ready, bool urgent) {
    std::erase_if(ready, [&](Job *job) {
        const bool taken = accepts(*job);
        if (taken) {
            enqueue(*job, urgent);
        }
        return taken;
    });
}

/// For more trains. Threads that are mostly fetching jobs only keep each other from the lock.
unsigned Express::room() const {
    if (queue_.empty()) {
        return 0;
    }
    const auto most =
        1 + static_cast<std::size_t>(expected_seconds(*queue_.front()) / fetch_seconds);
    return most > out_.size() ? static_cast<unsigned>(std::min(most - out_.size(), queue_.size()))
                              : 0;
}

unsigned Express::demand(unsigned cores) {
    const auto trains =
        static_cast<unsigned>(std::clamp(queued_seconds_ / train_seconds, 0.0, cores - 1.0));
    const unsigned wanted =
        queue_.size() > 1 && trains > 0 ? std::min(trains + 1, room()) : std::min(room(), 1U);
    if (wants_runners() != (wanted != 0)) {
        wanted_.store(wanted != 0, std::memory_order_relaxed);
    }
    return wanted;
}

void Express::couple(Train &train, Job &job) {
    Form &form = *job.form;
    const bool timed = form.runs++ % timed_one_in == 0 || form.samples < 4 || form.suspect != 0 ||
                       form.seconds > tiny_seconds || train.traced_;
    form.suspect -= form.suspect != 0 ? 1 : 0;
    job.placed = true;
    ++job.unfinished;
    train.seconds_[train.size_] = timed ? 0 : -1;
    train.checks_[train.size_] = form.next_checks(commands_.checks_all());
    train.cars_[train.size_++] = &job;
}

void Express::add_successors(Train &train, float &seconds) {
    const auto has_room = [&] { return train.size_ < Train::most_cars && seconds < train_seconds; };
    // A job with very many successors would be walked in vain for each train.
    const auto edges_of = [&](std::uint32_t car) {
        const std::span all(train.cars_[car]->successors);
        return all.first(std::min<std::size_t>(all.size(), Train::most_cars));
    };
    std::uint32_t walked = 0;
    for (std::uint32_t fetched = 0; walked < train.size_ && has_room(); ++walked) {
        for (; fetched < std::min(train.size_, walked + cars_ahead); ++fetched) {
            for (const Edge &edge : edges_of(fetched)) {
                edge.job().prefetch();
            }
        }
        for (const Edge &edge : edges_of(walked)) {
            Job &next = edge.job();
            if (++next.aboard == next.blockers && has_room() &&
                seconds + expected_seconds(next) <= train_seconds && accepts(next)) {
                seconds += expected_seconds(next);
                couple(train, next);
            }
        }
    }
    while (walked-- > 0) {
        for (const Edge &edge : edges_of(walked)) {
            edge.job().aboard = 0;
        }
    }
}

bool Express::load(Train &train) {
    train.size_ = train.unloaded_ = 0;
    train.seen_ = false;
    train.traced_ = trace_ != nullptr;
    train.claimed_.reset();
    train.next_.store(0, std::memory_order_relaxed);
    float seconds = 0;
    train.light_ = queue_.empty() && out_.empty();
    if (room() == 0) {
        return false;
    }
    std::for_each_n(queue_.begin(), std::min<std::size_t>(queue_.size(), cars_ahead),
                    [](const Job *job) { job->prefetch(); });
    while (!queue_.empty() && train.size_ < Train::most_cars) {
        if (queue_.size() > cars_ahead) {
            queue_[cars_ahead]->prefetch();
        }
        Job &job = *queue_.front();
        if (train.size_ != 0 && seconds + expected_seconds(job) > train_seconds) {
            break;
        }
        queue_.pop_front();
        queued_seconds_ -= std::exchange(job.seconds, -1.0F);
        if (job.failure) {
            commands_.seal(job);
        } else {
            seconds += expected_seconds(job);
            couple(train, job);
        }
    }
    if (queue_.empty()) {
        queued_seconds_ = 0;
    }
    add_successors(train, seconds);
    train.light_ = train.size_ < Train::most_cars / 2 && seconds < train_seconds / 4 &&
                   seconds <= tiny_seconds * static_cast<float>(train.size_);
    train.expected_ = seconds;
    if (train.size_ > 1 || (train.size_ == 1 && seconds < train_seconds)) {
        out_.push_back(&train);
        ++departures_;
    }
    if (train.size_ != 0) {
        topology_.processors().front().meter.rouse();
    }
    return train.size_ != 0;
}

/// Takes back the jobs that run() hasn't claimed, and returns how many it has.
std::uint32_t Express::halt(Train &train) {
    if (!train.claimed_) {
        const auto claimed = train.next_.exchange(Train::most_cars, std::memory_order_acq_rel);
        train.claimed_ = std::min(claimed, train.size_);
        std::erase(out_, &train);
        for (auto index = train.size_; index-- > *train.claimed_;) {
            Job &job = *train.cars_[index];
            job.placed = false;
            --job.unfinished;
            if (job.blockers == 0) {
                enqueue(job, true);
            }
        }
    }
    return *train.claimed_;
}

void Express::unload_until(Train &train, std::uint32_t end) {
    const Route &cores = topology_.routes().front();
    const double each_core = 1.0 / cores.info().units;
    const std::uint32_t first = train.unloaded_;
    double seconds = 0;
    for (auto &index = train.unloaded_; index < end; ++index) {
        Job &job = *train.cars_[index];
        Form &form = *job.form;
        const float measured = train.seconds_[index];
        if (measured >= 0 && form.native != nullptr) {
            note_time(form, measured);
            if (train.checks_[index] != Checks::all) {
                form.native->history.observe(form.pattern.work.size(), Seconds(measured));
            }
            form.native->occupancy = each_core;
        }
        job.seconds = measured >= 0 ? measured : form.seconds;
        seconds += job.seconds;
        *form.busy += Seconds(job.seconds * each_core);
        if (Tallies::watched()) {
            commands_.tallies().count(job, cores);
        }
        if (trace_ != nullptr) {
            trace_->add({.device = cores.processor->name,
                         .thread = train.thread_,
                         .name = form.pattern.kernel->name,
                         .job = job.serial,
                         .begin = train.began_[index],
                         .end = train.began_[index] + policy::Load::ticks(Seconds(measured)),
                         .failed = job.failure != nullptr});
        }
        commands_.count_down(job);
    }
    cores.processor->gate.count(train.unloaded_ - first,
                                Seconds(std::max(seconds, 0.0) * each_core));
}

void Express::unload(Train &train) {
    const auto claimed = halt(train);
    for (auto index = train.unloaded_; train.late_ && index < claimed; ++index) {
        train.cars_[index]->form->suspect = timed_one_in;
    }
    if (train.error_) {
        Job &failed = *train.cars_[claimed - 1];
        failed.failure = std::exchange(train.error_, nullptr);
        failed.invalidates_outputs = true;
    }
    unload_until(train, claimed);
}

void Express::break_up(Train &train) {
    if (const auto claimed = halt(train); claimed != 0) {
        unload_until(train, claimed - 1);
        // Its like go one by one until they are known to be quick again.
        Form &form = *train.cars_[claimed - 1]->form;
        form.seconds = std::max(form.seconds, train_seconds);
        form.samples = std::min(form.samples, 1U);
    }
}

void Express::break_up_stuck() {
    for (auto index = out_.size(); index-- > 0;) {
        if (Train &train = *out_[index]; std::exchange(train.seen_, true)) {
            break_up(train);
        }
    }
}

} // namespace het::core
