// SPDX-License-Identifier: MIT
#include "sharing/reader.hpp"

#include "base/descriptor.hpp"
#include "sharing/layout.hpp"
#include "sharing/status.hpp"

#include <sys/stat.h>

#include <thread>

namespace het::core::board {
namespace {

using namespace std::chrono_literals;

constexpr auto look_period = 250ms;

/// A heartbeat far in the future is from an earlier boot.
bool beating(const layout::Board &board, Clock::time_point now) {
    const auto beat = layout::load(board.heartbeat_ns);
    const auto time = layout::encode(now);
    const auto apart = std::max(beat, time) - std::min(beat, time);
    return beat != 0 && apart <= layout::encode(Clock::time_point(stale_after));
}

/// The daemon replaces the file and never resizes it, so the size seen here holds.
Mapped<const layout::Board> open_live(const std::string &dir, Clock::time_point now) {
    const auto path = std::filesystem::path(dir) / file_name;
    const Descriptor file(path, O_RDONLY);
    struct stat info{};
    if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode) ||
        std::cmp_less(info.st_size, sizeof(layout::Board))) {
        throw Error(EBADMSG, "{} is not a whole board", path.native());
    }
    auto board = map<const layout::Board>(file, path);
    if (layout::load(board->magic) != layout::magic) {
        throw Error(EBADMSG, "{} is not a board", path.native());
    }
    if (const auto version = layout::load(board->version); version != layout::version) {
        throw Error(EPROTO, "{} has version {}, and this program reads version {}", path.native(),
                    version, layout::version);
    }
    if (!beating(*board, now)) {
        throw Error(ESTALE, "{} is stale: its daemon has died or is stopped", path.native());
    }
    return board;
}

template <class T> auto read_patiently(const layout::Section<T> &section, const std::string &dir) {
    for (int attempt = 0; attempt < 100; ++attempt) {
        if (const auto raw = section.read(layout::load(section.sequence))) {
            if (auto value = layout::decode(*raw)) {
                return std::move(*value);
            }
            break;
        }
        std::this_thread::sleep_for(10ms);
    }
    throw Error(EBADMSG, "the board in {} is damaged", dir);
}

} // namespace

struct Reader::Mapping {
    Mapped<const layout::Board> board;
    std::optional<std::uint64_t> sequence;       ///< of snapshot_
    std::optional<Clock::time_point> torn_since; ///< when a write that hasn't ended was first seen
};

Reader::Reader() : Reader(runtime_dir()) {}
Reader::Reader(std::string dir) : dir_(std::move(dir)) {}

bool Reader::refresh(Clock::time_point now, std::shared_ptr<Mapping> found) {
    if (mapping_ && !beating(*mapping_->board, now)) {
        mapping_.reset();
    }
    if (!mapping_) {
        mapping_ = std::move(found);
    }
    if (!mapping_) {
        return leave();
    }

    const auto &section = mapping_->board->policy;
    const auto sequence = layout::load(section.sequence);
    if (sequence == mapping_->sequence) {
        return false;
    }
    if (const auto raw = section.read(sequence)) {
        if (auto snapshot = layout::decode(*raw)) {
            snapshot_ = std::move(*snapshot);
            joined_ = true;
            mapping_->sequence = sequence;
            mapping_->torn_since.reset();
            return true;
        }
    } else {
        const auto since = mapping_->torn_since.value_or(now);
        mapping_->torn_since = since;
        if (now - since <= stale_after) {
            // A context that starts during a write must still find the daemon.
            return !std::exchange(joined_, true);
        }
    }
    mapping_.reset();
    return leave();
}

bool Reader::look_is_due(Clock::time_point now) {
    if ((mapping_ && beating(*mapping_->board, now)) || now < next_look_) {
        return false;
    }
    next_look_ = now + look_period;
    return true;
}

std::shared_ptr<Reader::Mapping> Reader::look(Clock::time_point now) const {
    // Having no daemon is usual, and a process's first exception is slow.
    if (access(dir_.c_str(), X_OK) != 0) {
        return nullptr;
    }
    try {
        return std::make_shared<Mapping>(Mapping{open_live(dir_, now)});
    } catch (const Error &) {
        return nullptr;
    }
}

bool Reader::leave() {
    if (joined_) {
        snapshot_ = {};
    }
    return std::exchange(joined_, false);
}

Status read_status(const std::string &dir) {
    const auto board = open_live(dir, Clock::now());
    return {layout::load(board->pid), read_patiently(board->policy, dir),
            read_patiently(board->counters, dir), read_patiently(board->uses, dir)};
}

} // namespace het::core::board
