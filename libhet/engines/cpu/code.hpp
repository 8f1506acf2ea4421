// SPDX-License-Identifier: MIT
#pragma once

#include "base/handle.hpp"
#include "source/protocol.hpp"

namespace het::core::cpu {

/// het-compile's machine code, in this process's memory.
class LoadedCode {
public:
    explicit LoadedCode(const source::CpuCode &code);

    const std::uint64_t scratch_bytes;
    const unsigned lanes;

    void operator()(const std::uint64_t *words, void *const *args, void *scratch) const {
        entry_(words, args, scratch);
    }

private:
    Mapped<char> pages_;
    source::CpuEntry entry_;
};

} // namespace het::core::cpu
