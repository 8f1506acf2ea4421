// SPDX-License-Identifier: MIT
#include "observe/trace/trace.hpp"

#include "base/descriptor.hpp"
#include "observe/trace/chrome_json.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace het::core {

using trace::Log;
using trace::Nanoseconds;

struct Trace::State {

    /// Nothing if it is new and there is no room.
    std::optional<Log::Text> intern(std::string_view text) {
        text = text.substr(0, max_name_bytes);
        if (const auto known = indices.find(text); known != indices.end()) {
            return known->second;
        }
        if (log.texts.size() == max_names) {
            return std::nullopt;
        }
        const auto index = static_cast<Log::Text>(log.texts.size());
        return indices[log.texts.emplace_back(text)] = index;
    }

    [[nodiscard]] Nanoseconds since_origin(Clock::time_point time) const {
        return std::max(time, log.origin) - log.origin;
    }

    void drop(std::uint64_t &count) {
        if (log.dropped_commands + log.dropped_dependencies == 0) {
            log.full_since = since_origin(Clock::now());
        }
        ++count;
    }

    std::string path;
    Owned<std::FILE *, std::fclose> file;
    Log log;
    std::unordered_map<std::string_view, Log::Text> indices; ///< into log.texts
};

Trace::Trace(const std::filesystem::path &folder) : state_(std::make_unique<State>()) {
    constexpr std::string_view suffix = ".json";
    state_->path = folder / fmt::format("het-{}-XXXXXX{}", getpid(), suffix);
    const int descriptor = mkostemps(state_->path.data(), suffix.size(), O_CLOEXEC);
    state_->file.reset(descriptor >= 0 ? fdopen(descriptor, "w") : nullptr);
    if (!state_->file) {
        const int code = errno;
        if (descriptor >= 0) {
            close(descriptor);
        }
        throw Error(code, "can't create a trace in {}: {}", folder.string(),
                    std::generic_category().message(code));
    }
}

Trace::~Trace() = default;

void Trace::add(const Span &span) {
    Log &log = state_->log;
    if (log.commands.size() < max_spans) {
        const auto device = state_->intern(span.device);
        const auto queue = state_->intern(span.queue);
        const auto name = state_->intern(span.name);
        if (device && queue && name) {
            log.commands.push_back({state_->since_origin(span.begin),
                                    state_->since_origin(std::max(span.begin, span.end)), span.job,
                                    span.bytes, span.thread, *device, *queue, *name, span.evicts,
                                    span.failed});
            return;
        }
    }
    state_->drop(log.dropped_commands);
}

void Trace::depend(std::uint64_t earlier, std::uint64_t later) {
    Log &log = state_->log;
    if (log.dependencies.size() < max_dependencies) {
        log.dependencies.emplace_back(earlier, later);
    } else {
        state_->drop(log.dropped_dependencies);
    }
}

void Trace::write() {
    std::FILE *file = state_->file.get();
    if (std::fseek(file, 0, SEEK_SET) != 0 || ftruncate(fileno(file), 0) != 0) {
        throw file_error("write the trace", state_->path);
    }
    std::clearerr(file);
    trace::write_chrome_json(state_->log, file);
    if (std::fflush(file) != 0 || std::ferror(file) != 0) {
        throw file_error("write the trace", state_->path);
    }
}

} // namespace het::core
