// SPDX-License-Identifier: MIT
// All that a context knows of how long things take. The context's lock protects it.
#pragma once

#include "graph/job_desc.hpp"
#include "policy/power_fit.hpp"
#include "policy/tuning.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

namespace het::core {

/// Of one backend.
struct PerformanceModel {
    /// For a copy of a policy::link_kind(), or over policy::peer_link.
    policy::Prediction predict_copy(std::size_t link, std::uint64_t bytes);

    bool discrete = false;
    /// It gives the first prediction for each kernel and kind of copy.
    policy::DeviceProfile profile;
    std::map<std::uint64_t, policy::History> histories; ///< as in Learned
    /// By the same keys: how long the device has been busy with each, counted as commands end, and
    /// where known, what each draws above idle.
    policy::BusyTimes busy;
    std::map<std::uint64_t, Watts> added_power;
};

/// One kernel's part of a PerformanceModel.
class KernelModel {
public:
    /// A launch that has been timed.
    struct Sample {
        Seconds time;
        double fraction, occupancy; ///< of its job, and of its device
        Extent group;
        bool stalled, of_slice, batched;
        bool checked = false; ///< in a sample of its work-items
    };

    KernelModel(PerformanceModel &device, std::uint64_t fingerprint);

    void learn(const JobDesc &desc, Sample sample);
    /// Forgets the slices of jobs of this size, as a longer one is about to be timed.
    void forget_slices(double size) { sliced_.restart(size); }
    void add_busy(Seconds time) { busy_ += time; }

    /// For a whole job. Until the kernel has run here, it goes by the device's profile, and by what
    /// the kernel took on `others`.
    policy::Prediction predict(const JobDesc &desc, std::span<KernelModel *const> others = {});
    /// From the latest predict(), for when a job isn't worth one of its own.
    [[nodiscard]] Seconds rough_time(double size) const {
        return Seconds(seconds_per_size_ * size);
    }
    /// For a whole job at the speed of its slices, if any have run.
    [[nodiscard]] std::optional<Seconds> sliced_time(double size) const;
    [[nodiscard]] unsigned sliced_confidence(double size) const { return sliced_.confidence(size); }
    /// Whether it has run at about that size.
    [[nodiscard]] bool knows(double size) const;
    [[nodiscard]] bool timed() const { return !sliced_.empty() || !whole_.empty(); }
    /// Of its latest whole job.
    [[nodiscard]] double occupancy() const { return occupancy_; }
    [[nodiscard]] std::optional<Watts> added_power() const;
    /// Of the usable group sizes, the one that has done best or one that is due a trial.
    Extent best_group(double size, const Slice &slice,
                      const std::function<bool(const Extent &)> &usable);

private:
    [[nodiscard]] policy::Prediction from_history(const JobDesc &desc) const;
    [[nodiscard]] policy::Prediction first_guess(const JobDesc &desc,
                                                 std::span<KernelModel *const> others) const;
    policy::History &history_with(const Extent &group);

    PerformanceModel &device_;
    std::uint64_t fingerprint_;
    policy::History &whole_; ///< of jobs that weren't split
    /// Of all launches, each scaled up to its whole job. They are kept apart because a slice shares
    /// the machine with the other devices' slices.
    policy::History &sliced_;
    Seconds &busy_;
    double occupancy_ = 1;
    bool latest_was_checked_ = false;
    double seconds_per_size_ = 0;
    std::map<int, Seconds> longest_slice_; ///< by size class
    std::set<int> excused_;                ///< size classes in which a launch has stalled
};

/// The time that one template's jobs have lately taken on one core. A batch reads it for each job,
/// which a KernelModel would be too slow for.
class CoreTime {
public:
    [[nodiscard]] bool known() const { return seconds_ >= 0; }
    [[nodiscard]] float seconds() const { return seconds_; }
    /// Counts a job that joins a batch, and returns whether it should be timed.
    bool count_job() {
        const bool timed = jobs_++ % tuning::timed_one_in == 0 || samples_ < cold_runs ||
                           suspect_ != 0 || seconds_ > tuning::tiny_job;
        suspect_ -= suspect_ != 0 ? 1 : 0;
        return timed;
    }
    void observe(float measured, bool batched);
    /// Has the next jobs timed.
    void suspect() { suspect_ = tuning::timed_one_in; }
    /// After a job that has blocked: its template gets a batch for each job until it is quick
    /// again.
    void distrust() {
        seconds_ = std::max(seconds_, tuning::batch_time);
        samples_ = std::min(samples_, 1U);
    }

private:
    static constexpr std::uint32_t cold_runs = 4;

    float seconds_ = -1;
    std::uint32_t jobs_ = 0, samples_ = 0, suspect_ = 0;
};

} // namespace het::core
