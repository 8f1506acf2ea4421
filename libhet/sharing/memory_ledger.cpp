// SPDX-License-Identifier: MIT
#include "sharing/memory_ledger.hpp"

#include <sys/stat.h>

#include <array>
#include <span>

namespace het::core::board {

struct MemoryLedger::File {
    struct Entry {
        std::atomic<std::uint64_t> key;
        Bytes bytes;
    };

    [[nodiscard]] std::span<Entry> used() {
        return std::span(entries).first(std::min<std::size_t>(ever_used, entries.size()));
    }

    std::atomic<std::uint64_t> ever_used;
    std::array<Entry, 8192> entries;
};

MemoryLedger::MemoryLedger() {
    const std::string path = fmt::format("/dev/shm/het-gpu-memory-{}", geteuid());
    descriptor_ = Descriptor(path, O_RDWR | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    struct stat status{};
    if (fstat(descriptor_.get(), &status) != 0 || status.st_uid != geteuid()) {
        throw Error(EACCES, "{} belongs to another user", path);
    }
    // A page that is allocated now can't cause a SIGBUS later.
    if (fallocate(descriptor_.get(), 0, 0, sizeof(File)) != 0) {
        throw file_error("size", path);
    }
    file_ = map<File>(descriptor_, path);
}

bool MemoryLedger::set_lock(std::size_t index, short type) const {
    struct flock range{
        .l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(index), .l_len = 1};
    return fcntl(descriptor_.get(), F_SETLK, &range) == 0;
}

MemoryLedger::Bytes *MemoryLedger::open_entry(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t index = 0; index < file_->entries.size(); ++index) {
        if (own_.contains(index) || !set_lock(index, F_WRLCK)) {
            continue;
        }
        own_.insert(index);
        File::Entry &entry = file_->entries.at(index);
        entry.bytes = 0;
        entry.key = key;
        for (std::uint64_t used = file_->ever_used;
             used <= index && !file_->ever_used.compare_exchange_weak(used, index + 1);) {
        }
        return &entry.bytes;
    }
    return nullptr;
}

std::uint64_t MemoryLedger::total(std::uint64_t key) const {
    std::uint64_t sum = 0;
    for (const File::Entry &entry : file_->used()) {
        sum += entry.key == key ? entry.bytes.load() : 0;
    }
    return sum;
}

void MemoryLedger::drop_ended(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const auto entries = file_->used();
    for (std::size_t index = 0; index < entries.size(); ++index) {
        if (entries[index].key == key && !own_.contains(index) && set_lock(index, F_WRLCK)) {
            entries[index].key = 0;
            std::ignore = set_lock(index, F_UNLCK);
        }
    }
}

} // namespace het::core::board
