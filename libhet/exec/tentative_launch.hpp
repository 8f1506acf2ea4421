// SPDX-License-Identifier: MIT
#pragma once

#include "exec/residency.hpp"

#include <memory>
#include <optional>
#include <vector>

namespace het::core {

/// A launch is tentative if the device may yet refuse it: some of its blocks aren't allocated; the
/// device has accepted none like it, and may have to load code or enlarge stacks; or the device
/// allocates at launch. No other job counts on what the launch writes until it is accepted, so it
/// can be taken back and placed again. The caller holds the context's lock.
class TentativeLaunch final : public Rollback {
public:
    struct Parts {
        JobGraph &jobs;
        CommandGraph &commands;
        CommandBuilder &builder;
        Residency &residency;
    };

    /// Makes the launch tentative, unless the device is sure to accept it. It comes before the
    /// launch's copies. With `has_choice`, another device could run the job.
    static void guard(const Parts &parts, Command &launch, bool has_choice, Clock::time_point now);

    TentativeLaunch(const Parts &parts, Command &launch) : parts_(parts), launch_(launch) {}

    bool start_undo() override;
    [[nodiscard]] bool needed() const override { return undo_ != Undo::none; }
    void conclude() override;

private:
    /// Elements that the launch writes.
    struct Output {
        std::size_t arg;
        Rect rect;
    };
    /// Why it is being taken back.
    enum class Undo : std::uint8_t {
        none,
        never_started,
        stopped_halfway, ///< for lack of memory, and the host has all that it needs to run again
    };

    void keep_old_values(const Output &output, Clock::time_point now);
    void take_back();

    Parts parts_;
    Command &launch_;
    std::optional<std::uint64_t> new_kind_;
    std::vector<Output> not_on_device_; ///< the host has their old values once `backup_` is done
    std::vector<Output> on_host_;       ///< the host has their old values already
    std::shared_ptr<Command> backup_;   ///< null if none is needed
    bool host_has_all_updated_ = true;  ///< `on_host_` has all that the launch also reads
    bool host_has_all_written_ = true;
    Undo undo_ = Undo::none;
};

} // namespace het::core
