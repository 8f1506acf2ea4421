// SPDX-License-Identifier: MIT
#pragma once

#include "het_device.h"

#include <het/het.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace het::devd {

template <auto release> struct Releaser {
    template <class T> void operator()(T *handle) const { release(handle); }
};

/// The one libhet device that all commands run on. It outlives its memories.
class Processor {
public:
    struct Options {
        std::string device = "cpu0";
        std::optional<std::array<std::uint8_t, 16>> uuid;
        std::uint64_t memory_bytes = std::uint64_t{2} << 30U;
        unsigned cpu_threads = 0;
    };

    /// A het_buffer that counts against the limit.
    class Memory {
    public:
        /// Throws ENOMEM past the limit.
        Memory(Processor &processor, const het_cmd_alloc &shape);

        [[nodiscard]] het_buffer *buffer() const { return buffer_.get(); }
        [[nodiscard]] const het_cmd_alloc &shape() const { return shape_; }

        /// Throws ERANGE unless `rect` lies inside.
        [[nodiscard]] het_rect inside(const het_cmd_rect &rect) const;
        /// Lets the caller touch `rect` in the host's copy, and returns its first element.
        [[nodiscard]] std::byte *acquire(const het_rect &rect, het_use use) const;

    private:
        struct Refund {
            std::uint64_t bytes;
            void operator()(Processor *processor) const { processor->free_bytes_ += bytes; }
        };

        het_cmd_alloc shape_;
        std::unique_ptr<Processor, Refund> charge_;
        std::unique_ptr<het_buffer, Releaser<het_buffer_release>> buffer_;
    };

    /// Starts the device.
    explicit Processor(const Options &options);

    /// All of a hello but its epoch.
    [[nodiscard]] const het_msg_hello &hello() const { return hello_; }

    /// Runs a built-in to its end and returns the seconds that the device spent on it.
    double launch(const het_cmd_launch &launch, std::span<const het_arg> args);

private:
    std::unique_ptr<het_context, Releaser<het_context_release>> context_;
    het_device *device_ = nullptr;
    het_msg_hello hello_{};
    std::atomic<std::uint64_t> free_bytes_;
};

} // namespace het::devd
