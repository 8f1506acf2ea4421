// SPDX-License-Identifier: MIT
#include "sharing/writer.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdio>

namespace het::core::board {
namespace {

/// Only the daemon's user can open the lock, so nobody else can keep a daemon from starting.
Descriptor open_lock(const std::filesystem::path &dir) {
    std::error_code error;
    if (std::filesystem::create_directories(dir, error)) {
        std::filesystem::permissions(dir, std::filesystem::perms{0755}, error);
    }
    if (error) {
        throw Error(error.value(), "can't make {}: {}", dir.native(), error.message());
    }
    return {dir / "lock", O_RDWR | O_CREAT | O_NOFOLLOW, 0600};
}

} // namespace

FolderLock::FolderLock(std::filesystem::path dir) : dir_(std::move(dir)), lock_(open_lock(dir_)) {
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
        throw errno == EWOULDBLOCK ? Error(EBUSY, "another het-schedd serves {}", dir_.native())
                                   : file_error("lock", dir_);
    }
}

Writer::Writer(const FolderLock &lock, const Snapshot &snapshot, const Activity &activity)
    : path_(lock.dir() / file_name) {
    // A new file, as readers may still have the old one mapped. Its pages are allocated now, so
    // that a full file system is an error here and not a SIGBUS later.
    const auto draft = lock.dir() / "board.new";
    unlink(draft.c_str());
    const Descriptor file(draft, O_RDWR | O_CREAT | O_EXCL, 0444);
    errno = posix_fallocate(file.get(), 0, sizeof(layout::Board));
    if (errno != 0 || fchmod(file.get(), 0444) != 0) {
        throw file_error("prepare", draft);
    }
    board_ = map<layout::Board>(file, draft);
    layout::store(board_->magic, layout::magic);
    layout::store(board_->version, layout::version);
    layout::store(board_->pid, getpid());
    publish(snapshot);
    publish(activity);
    beat(Clock::now());
    if (std::rename(draft.c_str(), path_.c_str()) != 0) {
        throw file_error("replace", path_);
    }
}

Writer::~Writer() {
    unlink(path_.c_str());
    layout::store(board_->heartbeat_ns, 0);
}

void Writer::publish(const Snapshot &snapshot) { board_->policy.write(layout::encode(snapshot)); }

void Writer::publish(const Activity &activity) { board_->counters.write(layout::encode(activity)); }

void Writer::publish(const Usage &usage) { board_->uses.write(layout::encode(usage)); }

void Writer::beat(Clock::time_point now) {
    layout::store(board_->heartbeat_ns, layout::encode(now));
}

} // namespace het::core::board
