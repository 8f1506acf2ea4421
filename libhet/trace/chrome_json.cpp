// SPDX-License-Identifier: MIT
#include "trace/chrome_json.hpp"

#include "trace/arrows.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

namespace het::core::trace {
namespace {

/// The bytes of the character that `text` starts with, or 0 if that isn't UTF-8.
std::size_t character_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return 1;
    }
    if (length == 1 || length > 4 || length > text.size()) {
        return 0;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (const unsigned char next : text.substr(1, length - 1)) {
        if ((next & 0xc0U) != 0x80) {
            return 0;
        }
        code = code << 6U | (next & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least.at(length - 2) && code <= 0x10ffff && !surrogate ? length : 0;
}

/// A JSON string. Control characters and bytes that aren't UTF-8 are spelled out, as in \xff.
std::string quote(std::string_view text) {
    std::string result = "\"";
    while (!text.empty()) {
        const auto lead = static_cast<unsigned char>(text.front());
        const std::size_t length = character_length(text);
        if (length == 0 || lead < ' ' || lead == 0x7f) {
            result += fmt::format(R"(\\x{:02x})", lead);
        } else {
            result += lead == '"' || lead == '\\' ? "\\" : "";
            result += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result + '"';
}

double microseconds(Nanoseconds time) {
    return std::chrono::duration<double, std::micro>(time).count();
}

/// The context is process 1, and viewers take a thread of that number for its main one.
unsigned tid_of(std::size_t track) { return static_cast<unsigned>(track) + 2; }

class Writer {
public:
    Writer(const Log &log, std::FILE *file) : log_(log), file_(file), texts_(log.texts.size()) {
        std::ranges::transform(log.texts, texts_.begin(), quote);
    }

    void write() {
        put(R"({{"otherData":{{"origin_ns":{},"dropped_commands":{},"dropped_dependencies":{}}},)"
            R"("displayTimeUnit":"ns","traceEvents":[)"
            "\n"
            R"({{"ph":"M","name":"process_name","pid":1,"args":{{"name":{}}}}})",
            Nanoseconds(log_.origin.time_since_epoch()).count(), log_.dropped_commands,
            log_.dropped_dependencies,
            quote(fmt::format("{} (pid {})", program_invocation_short_name, getpid())));
        const Layout layout = lay_out(log_);
        for (std::size_t track = 0; track < layout.tracks.size(); ++track) {
            event(R"("ph":"M","name":"thread_name","tid":{},"args":{{"name":{}}}}})", tid_of(track),
                  quote(layout.tracks[track]));
        }
        for (const Slice &slice : layout.slices) {
            write(slice);
        }
        std::size_t id = 0;
        for (const Arrow &arrow : find_arrows(log_, layout)) {
            write(arrow, ++id);
        }
        if (log_.dropped_commands + log_.dropped_dependencies != 0) {
            event(R"("ph":"i","s":"p","ts":{:.3f},)"
                  R"("name":"trace full: {} commands and {} dependencies dropped"}})",
                  microseconds(log_.full_since), log_.dropped_commands, log_.dropped_dependencies);
        }
        put("\n]}}\n");
    }

private:
    template <class... Args> void put(fmt::format_string<Args...> format, Args &&...args) {
        line_.clear();
        fmt::format_to(fmt::appender(line_), format, std::forward<Args>(args)...);
        std::fwrite(line_.data(), 1, line_.size(), file_);
    }

    template <class... Args> void event(fmt::format_string<Args...> format, Args &&...args) {
        std::fputs(",\n{\"pid\":1,", file_);
        put(format, std::forward<Args>(args)...);
    }

    void write(const Slice &slice) {
        const Log::Command &command = *slice.command;
        const char *copy = command.evicts ? "eviction" : "copy";
        event(R"("ph":"X","tid":{},"ts":{:.3f},"dur":{:.3f},"cat":"{}","name":{},)"
              R"("args":{{"job":{},"device":{})",
              tid_of(slice.track), microseconds(slice.begin), microseconds(slice.end - slice.begin),
              command.copies() ? copy : "launch", texts_[command.name], command.job,
              texts_[command.device]);
        if (command.copies()) {
            put(R"(,"bytes":{})", command.bytes);
        }
        const Nanoseconds whole = command.end - command.begin;
        if (whole - (slice.end - slice.begin) >= std::chrono::microseconds(1)) {
            put(R"(,"whole_us":{:.3f})", microseconds(whole));
        }
        std::fputs(command.failed ? R"(,"failed":true}})" : "}}", file_);
    }

    void write(const Arrow &arrow, std::size_t id) {
        const char *kind = arrow.dependency ? "dependency" : "data";
        event(R"("ph":"s","tid":{},"ts":{:.3f},"id":{},"cat":"flow","name":"{}"}})",
              tid_of(arrow.from->track), microseconds(arrow.tail()), id, kind);
        event(R"("ph":"f","bp":"e","tid":{},"ts":{:.3f},"id":{},"cat":"flow","name":"{}"}})",
              tid_of(arrow.to->track), microseconds(arrow.head()), id, kind);
    }

    const Log &log_;
    std::FILE *file_;
    std::vector<std::string> texts_; ///< quoted
    fmt::memory_buffer line_;
};

} // namespace

void write_chrome_json(const Log &log, std::FILE *file) { Writer(log, file).write(); }

} // namespace het::core::trace
