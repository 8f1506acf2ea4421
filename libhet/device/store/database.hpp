// SPDX-License-Identifier: MIT
// SQLite with owning handles and exceptions.
#pragma once

#include "base/error.hpp"
#include "base/handle.hpp"
#include "base/units.hpp"

#include <sqlite3.h>

#include <filesystem>
#include <thread>

namespace het::core::sqlite {

/// Waits for another process's lock for as long as the file keeps changing, which shows that the
/// writers are taking turns. One that is stopped in a transaction is given up on soon.
class LockWait {
public:
    explicit LockWait(std::filesystem::path file) : file_(std::move(file)) {}

    /// Sleeps a little, and returns whether to try again.
    bool pause() {
        using namespace std::chrono_literals;
        std::error_code ignored;
        const auto now = Clock::now();
        if (const auto written = last_write_time(file_, ignored); written != written_) {
            written_ = written;
            changed_ = now;
        }
        std::this_thread::sleep_for(2ms);
        return now - changed_ < 500ms && now - began_ < 5s;
    }

    [[nodiscard]] const std::filesystem::path &file() const { return file_; }

private:
    std::filesystem::path file_;
    std::filesystem::file_time_type written_;
    Clock::time_point began_ = Clock::now();
    Clock::time_point changed_ = began_;
};

/// It throws EBADMSG if the file is damaged, and EBUSY if another process holds it for too long.
/// Closing it rolls back what isn't committed.
class Database {
public:
    enum IfLocked : std::uint8_t { fail, wait };

    Database(const std::filesystem::path &file, int flags, IfLocked if_locked)
        : lock_wait_(std::make_unique<LockWait>(file)) {
        sqlite3 *handle = nullptr;
        const int result = sqlite3_open_v2(file.c_str(), &handle, flags, nullptr);
        handle_.reset(handle);
        check(result);
        if (if_locked == wait) {
            const auto retry = [](void *state, int tries) {
                auto &waiting = *static_cast<LockWait *>(state);
                if (tries == 0) {
                    waiting = LockWait(waiting.file());
                }
                return waiting.pause() ? 1 : 0;
            };
            sqlite3_busy_handler(handle, retry, lock_wait_.get());
        }
    }

    void check(int result) const {
        if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
            throw Error(errno_of(result), "{}: {}", file().string(), sqlite3_errstr(result));
        }
    }

    void execute(const char *sql) const {
        check(sqlite3_exec(get(), sql, nullptr, nullptr, nullptr));
    }
    [[nodiscard]] sqlite3 *get() const { return handle_.get(); }
    [[nodiscard]] const std::filesystem::path &file() const { return lock_wait_->file(); }

private:
    static int errno_of(int result) {
        switch (result) {
        case SQLITE_CORRUPT:
        case SQLITE_NOTADB:
        case SQLITE_ERROR: // of a fixed statement: a table or column is missing
            return EBADMSG;
        case SQLITE_BUSY:
            return EBUSY;
        default:
            return EIO;
        }
    }

    std::unique_ptr<LockWait> lock_wait_;
    Owned<sqlite3 *, sqlite3_close> handle_;
};

class Statement {
public:
    Statement(Database &database, const char *sql) : database_(database) {
        sqlite3_stmt *handle = nullptr;
        database.check(sqlite3_prepare_v2(database.get(), sql, -1, &handle, nullptr));
        handle_.reset(handle);
    }

    /// Text must outlive the steps.
    template <class... Values> Statement &with(const Values &...values) {
        sqlite3_reset(handle_.get());
        int index = 0;
        (database_.check(bind(++index, values)), ...);
        return *this;
    }

    bool step() {
        const int result = sqlite3_step(handle_.get());
        database_.check(result);
        return result == SQLITE_ROW;
    }

    double real(int column) { return sqlite3_column_double(handle_.get(), column); }
    std::int64_t integer(int column) { return sqlite3_column_int64(handle_.get(), column); }
    std::string text(int column) {
        const auto *value = sqlite3_column_text(handle_.get(), column);
        return value != nullptr ? reinterpret_cast<const char *>(value) : "";
    }

private:
    int bind(int index, double value) { return sqlite3_bind_double(handle_.get(), index, value); }
    int bind(int index, std::int64_t value) {
        return sqlite3_bind_int64(handle_.get(), index, value);
    }
    int bind(int index, std::string_view value) {
        return sqlite3_bind_text(handle_.get(), index, value.data(), static_cast<int>(value.size()),
                                 SQLITE_STATIC);
    }

    Database &database_;
    Owned<sqlite3_stmt *, sqlite3_finalize> handle_;
};

} // namespace het::core::sqlite
