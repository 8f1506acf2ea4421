// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "policy/terms.hpp"
#include "sharing/pages.hpp"

#include <functional>

namespace het::core::board {

inline constexpr const char *realtime_refusal =
    "the class realtime needs CAP_SYS_NICE, or the group that het-schedd has as realtime_group";

/// A client's connection to het-schedd. Any thread may use it.
class Session {
public:
    /// Throws an Error if no daemon in `dir` accepts the client within `patience`. After each
    /// timeout, `keep_waiting` may extend the wait. Reconnecting instead would fill the daemon's
    /// listen queue with dead connections.
    static std::unique_ptr<Session> open(const std::filesystem::path &dir,
                                         std::chrono::milliseconds patience,
                                         const std::function<bool()> &keep_waiting = {});

    [[nodiscard]] Report &report() const { return *report_; }
    [[nodiscard]] const Leases &leases() const { return *leases_; }

    /// Writes them to the report, and returns whether they have changed.
    bool set_terms(const policy::Terms &terms) const;
    /// A warning, if the daemon grants less than that weight.
    [[nodiscard]] std::optional<std::string> weight_warning(unsigned weight) const;

    /// Asks the daemon to read the report. It never blocks.
    void ring() const;
    /// Whether the daemon still has its end open.
    [[nodiscard]] bool connected() const;
    /// The pages stay readable, and ringing stays harmless.
    void hang_up() const;

private:
    Session(Descriptor socket, Descriptor doorbell, Mapped<Report> report,
            Mapped<const Leases> leases);

    Descriptor socket_;
    Descriptor doorbell_;
    Mapped<Report> report_;
    Mapped<const Leases> leases_;
};

} // namespace het::core::board
