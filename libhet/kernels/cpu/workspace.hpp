// SPDX-License-Identifier: MIT
#pragma once

// Scratch memory for packing matrices. It is kept for reuse, and only the pages that have been
// touched take memory.
#include <cstddef>

namespace het::core::cpu {

/// OpenBLAS's BUFFER_SIZE on x86-64, which is no less than on Arm, and the page that it adds.
inline constexpr std::size_t workspace_bytes = (std::size_t{32} << 22U) + 4096;

/// Neither takes a lock, so they work after a fork().
void *take_workspace();
void give_workspace(void *workspace);

class Workspace {
public:
    /// `bytes` are what will be used of it.
    explicit Workspace(std::size_t bytes);
    Workspace(const Workspace &) = delete;
    Workspace &operator=(const Workspace &) = delete;
    ~Workspace() { give_workspace(data_); }

    [[nodiscard]] std::byte *data() const { return data_; }

private:
    std::byte *data_;
};

} // namespace het::core::cpu
