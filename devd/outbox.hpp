// SPDX-License-Identifier: MIT
#pragma once

#include "checked.hpp"
#include "transport.hpp"

#include <vector>

namespace het::devd {

/// Gathers messages, so that many cost the driver one interrupt. Any thread may call it.
class Outbox {
public:
    static constexpr std::chrono::nanoseconds longest_delay = std::chrono::microseconds(500);

    enum class Send : std::uint8_t {
        now,
        soon,     ///< within longest_delay, if flush() is called whenever timer() is readable
        on_flush, ///< the caller will call flush()
    };

    explicit Outbox(Transport &transport);

    void post(Bytes message, Send when);
    void flush();
    [[nodiscard]] const Descriptor &timer() const { return timer_; }

private:
    void send();

    Transport &transport_;
    Descriptor timer_;
    std::mutex mutex_; ///< protects all below, and the transport's send()
    std::vector<std::byte> pending_;
    bool armed_ = false;
};

} // namespace het::devd
