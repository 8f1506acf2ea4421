// SPDX-License-Identifier: MIT
#pragma once

#include "dma.hpp"
#include "processor.hpp"

#include <map>
#include <mutex>

namespace het::devd {

/// Carries out the commands of one epoch, whatever their transport, and holds its memories.
class Executor {
public:
    Executor(Processor &processor, Dma &dma, std::uint64_t epoch)
        : processor_(processor), dma_(dma), epoch_(epoch) {}

    /// Takes any bytes that start with a het_command; whatever is wrong with them is in the reply.
    /// Several threads may call it at once.
    het_msg_reply execute(Bytes command);

private:
    using Memory = std::shared_ptr<Processor::Memory>;
    using Name = std::pair<std::uint64_t, std::uint64_t>; ///< a context, and its number for it

    Memory find(Name name);
    void alloc(std::uint64_t context, const het_cmd_alloc &alloc);
    void free(Name name);
    void close(std::uint64_t context);
    void copy(const het_command &head, const het_cmd_copy &copy);
    double launch(std::uint64_t context, Bytes command);

    Processor &processor_;
    Dma &dma_;
    std::uint64_t epoch_;
    std::mutex mutex_; ///< of memories_
    std::map<Name, Memory> memories_;
};

/// The reply that fails `command`.
het_msg_reply refusal(const het_command &command, const Error &error);

} // namespace het::devd
