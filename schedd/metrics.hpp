// SPDX-License-Identifier: MIT
#pragma once

#include "sharing/status.hpp"

#include <memory>

namespace het::schedd {

/// Serves Prometheus at http://127.0.0.1:PORT/metrics, on threads of its own.
class Metrics {
public:
    /// Throws an Error if it can't have the port.
    explicit Metrics(std::uint16_t port);
    Metrics(const Metrics &) = delete;
    Metrics &operator=(const Metrics &) = delete;
    ~Metrics();

    [[nodiscard]] std::uint16_t port() const { return port_; }
    void publish(core::board::Status status);

private:
    struct Server;

    std::uint16_t port_;
    std::unique_ptr<Server> server_;
};

} // namespace het::schedd
