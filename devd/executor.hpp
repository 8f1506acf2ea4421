// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace het::devd {

/// Executes the commands of one epoch, and holds its contexts.
class Executor {
public:
    explicit Executor(Processor &processor) : processor_(processor) {}

    /// Throws whatever is wrong with the command. Several threads may call it at once.
    void execute(Job &job);

private:
    std::shared_ptr<Client> client(const het_command &head);
    void close(std::uint64_t context);

    Processor &processor_;
    std::mutex mutex_; ///< protects clients_
    std::map<std::uint64_t, std::shared_ptr<Client>> clients_;
};

} // namespace het::devd
