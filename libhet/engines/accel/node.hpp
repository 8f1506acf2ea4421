// SPDX-License-Identifier: MIT
#pragma once

#include "base/units.hpp"
#include "het_accel.h"

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace het::core::accel {

template <class T> drm_het_array array_of(std::span<const T> elements) {
    return {sizeof(T), static_cast<__u32>(elements.size()),
            reinterpret_cast<std::uintptr_t>(elements.data())};
}

/// An open /dev/accel node of het.ko, which is one context: closing it frees all that was made in
/// it. Any thread may call it. Once the device is removed or has restarted, calls throw ENODEV.
class Node {
public:
    struct Unmap {
        std::size_t size;
        void operator()(std::byte *data) const;
    };
    struct Buffer {
        std::uint32_t handle = 0;
        std::unique_ptr<std::byte, Unmap> data;
    };

    /// Nothing if the node is another driver's.
    static std::optional<Node> open(const std::filesystem::path &path);

    [[nodiscard]] const std::string &name() const { return name_; }
    [[nodiscard]] const drm_het_info &info() const { return info_; }

    [[nodiscard]] Buffer create_buffer(std::size_t size, std::uint32_t flags) const;
    [[nodiscard]] std::uint32_t create_queue() const;
    /// Returns the job's sequence number.
    [[nodiscard]] std::uint64_t submit(std::uint32_t queue, const drm_het_job &job) const;
    /// The job's result, or nothing if it isn't done by `deadline` or the queue has forgotten it.
    [[nodiscard]] std::optional<drm_het_wait> wait(const drm_het_point &job,
                                                   Clock::time_point deadline) const;

private:
    Node() = default;

    [[nodiscard]] int fd() const { return fileno(file_.get()); }
    void call(unsigned long request, void *args, std::string_view what) const;
    [[noreturn]] void fail(std::string_view what) const;

    std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_{nullptr, std::fclose};
    std::string name_;
    drm_het_info info_{};
};

/// The errno that libhet reports for one of the driver's.
constexpr int libhet_errno(int code) { return code == ECONNRESET ? ENODEV : code; }

} // namespace het::core::accel
