// SPDX-License-Identifier: MIT
// SQLite with owning handles and exceptions.
#pragma once

#include "base/error.hpp"

#include <sqlite3.h>

#include <filesystem>

namespace het::core::sqlite {

/// It throws EBADMSG if the file is damaged, and EBUSY if another process holds it for too long.
/// Closing it rolls back what isn't committed.
class Database {
public:
    Database(const std::filesystem::path &file, int flags, int patience_ms) : file_(file) {
        sqlite3 *handle = nullptr;
        const int result = sqlite3_open_v2(file.c_str(), &handle, flags, nullptr);
        handle_.reset(handle);
        check(result);
        sqlite3_busy_timeout(handle, patience_ms);
    }

    void check(int result) const {
        if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
            throw Error(errno_of(result), "{}: {}", file_.string(), sqlite3_errstr(result));
        }
    }

    void execute(const char *sql) const {
        check(sqlite3_exec(get(), sql, nullptr, nullptr, nullptr));
    }
    [[nodiscard]] sqlite3 *get() const { return handle_.get(); }
    [[nodiscard]] const std::filesystem::path &file() const { return file_; }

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

    std::filesystem::path file_;
    std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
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
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, sqlite3_finalize};
};

} // namespace het::core::sqlite
