// SPDX-License-Identifier: MIT
#pragma once

#include "base/descriptor.hpp"
#include "base/units.hpp"
#include "het_accel.h"

#include <cstddef>
#include <filesystem>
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
    struct Buffer {
        std::uint32_t handle = 0;
        Mapped<> data;
    };

    /// Returns nothing if the node is another driver's, or its device is down or gone.
    static std::optional<Node> open(const std::filesystem::path &path);
    /// Binds it to the device's present epoch. Called once, before any of what follows info().
    void start();

    [[nodiscard]] int fd() const { return file_.get(); }
    [[nodiscard]] const std::string &name() const { return name_; }
    [[nodiscard]] const drm_het_info &info() const { return info_; }
    [[nodiscard]] bool has(std::uint32_t feature) const { return (info_.features & feature) != 0; }

    [[nodiscard]] Buffer create_buffer(std::size_t size, std::uint32_t flags) const;
    [[nodiscard]] drm_het_queue_create create_queue() const;
    [[nodiscard]] const drm_het_queue_status &status(const drm_het_queue_create &queue) const;
    /// Returns the errno of a refusal.
    [[nodiscard]] int submit(std::uint32_t queue, std::span<const drm_het_job> jobs) const;
    /// Until the job has ended, or the kernel's first tick after `deadline`.
    void wait(const drm_het_point &job, Clock::time_point deadline) const;

    /// Why a job ended with `code`.
    [[nodiscard]] Error failure(const drm_het_point &job, int code) const;
    /// "accel0 can't WHAT: ...".
    [[nodiscard]] Error refusal(std::string_view what, int code) const;

private:
    Node() = default;

    void call(unsigned long request, void *args, std::string_view what) const;
    [[nodiscard]] Mapped<> map(std::size_t size, int protection, std::uint64_t offset) const;

    Descriptor file_;
    std::string name_;
    drm_het_info info_{};
    std::uint64_t epoch_ = 0;
    Mapped<> status_;
};

} // namespace het::core::accel
