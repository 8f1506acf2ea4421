// SPDX-License-Identifier: MIT
#pragma once

#include "source/protocol.hpp"

#include <memory>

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
    struct Unmap {
        std::size_t bytes;
        void operator()(char *pages) const;
    };

    std::unique_ptr<char, Unmap> pages_;
    source::CpuEntry entry_;
};

} // namespace het::core::cpu
