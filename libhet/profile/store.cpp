// SPDX-License-Identifier: MIT
#include "profile/store.hpp"

#include "base/error.hpp"

#include <sqlite3.h>

#include <cmath>
#include <memory>
#include <ranges>

namespace het::core {
namespace {

constexpr std::int64_t format_version = 1;
constexpr int busy_timeout_ms = 2000;

constexpr const char *schema = R"(
CREATE TABLE properties(device TEXT, name TEXT, value REAL, PRIMARY KEY(device, name)) WITHOUT ROWID;
CREATE TABLE samples(id INTEGER PRIMARY KEY, device TEXT, subject INTEGER, class INTEGER,
                     size REAL, seconds REAL);
CREATE INDEX samples_by_class ON samples(device, subject, class);
)";

/// The oldest samples make way past this many, which keeps loading quick.
constexpr std::int64_t max_samples = 100'000;

class Database {
public:
    Database(const std::filesystem::path &file, int flags) : file_(file) {
        sqlite3 *handle = nullptr;
        const int result = sqlite3_open_v2(file.c_str(), &handle, flags, nullptr);
        handle_.reset(handle);
        check(result);
        sqlite3_busy_timeout(handle, busy_timeout_ms);
    }

    void check(int result) const {
        if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE) {
            throw Error(EIO, "{}: {}", file_.string(), sqlite3_errstr(result));
        }
    }

    void execute(const char *sql) { check(sqlite3_exec(get(), sql, nullptr, nullptr, nullptr)); }
    [[nodiscard]] sqlite3 *get() const { return handle_.get(); }
    [[nodiscard]] const std::filesystem::path &file() const { return file_; }

private:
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

/// False for a new file.
bool has_tables(Database &database) {
    Statement query(database, "PRAGMA user_version");
    query.step();
    if (query.integer(0) > format_version) {
        throw Error(ENOTSUP, "{}: its format ({}) is newer than this library's ({})",
                    database.file().string(), query.integer(0), format_version);
    }
    return query.integer(0) != 0;
}

/// Calls `visit(name, number)` for each stored field; what it returns becomes the field.
template <class Visit> void each_property(policy::DeviceProfile &profile, const Visit &visit) {
    const auto number = [&](std::string_view name, double &field) { field = visit(name, field); };
    const auto time = [&](std::string_view name, Seconds &field) {
        field = Seconds(visit(name, field.count()));
    };
    number("flops", profile.flops);
    number("bytes_per_s", profile.bytes_per_s);
    number("lanes", profile.lanes);
    time("start_s", profile.start);
    time("dispatch_s", profile.dispatch);
    time("least_run_s", profile.least_run);
    number("upload_bytes_per_s", profile.link_bytes_per_s[0]);
    number("pinned_upload_bytes_per_s", profile.link_bytes_per_s[1]);
    number("download_bytes_per_s", profile.link_bytes_per_s[2]);
    number("pinned_download_bytes_per_s", profile.link_bytes_per_s[3]);
}

bool plausible(double value) { return value > 1e-30 && value < 1e30; }

/// Nothing unless every field is there and sound, so that the device is measured again.
std::optional<policy::DeviceProfile> load_profile(Database &database, std::string_view device) {
    Statement query(database, "SELECT value FROM properties WHERE device = ? AND name = ?");
    policy::DeviceProfile profile{.origin = HET_MEASURED};
    bool whole = true;
    each_property(profile, [&](std::string_view name, double) {
        const double value = query.with(device, name).step() ? query.real(0) : 0;
        whole = whole && plausible(value);
        return value;
    });
    return whole && profile.lanes >= 1 ? std::optional(profile) : std::nullopt;
}

void save_history(Database &database, std::string_view device, std::int64_t subject,
                  const policy::History &history) {
    Statement clear(database, "DELETE FROM samples WHERE device = ? AND subject = ? AND class = ?");
    Statement add(database, "INSERT INTO samples VALUES(NULL, ?, ?, ?, ?, ?)");
    for (const auto &[index, point] : history.classes()) {
        if (!point.changed) {
            continue;
        }
        clear.with(device, subject, std::int64_t{index}).step();
        for (auto sample = point.count; sample-- > 0;) {
            add.with(device, subject, std::int64_t{index}, point.size,
                     point.rates.at(sample) * point.size)
                .step();
        }
    }
}

} // namespace

Knowledge load_profiles(const std::filesystem::path &file) {
    Knowledge knowledge;
    if (!std::filesystem::exists(file)) {
        return knowledge;
    }
    // Opened for writing where it can be, as only then is a killed writer's journal rolled back.
    Database database(file, SQLITE_OPEN_READWRITE);
    database.execute("BEGIN");
    if (!has_tables(database)) {
        return knowledge;
    }
    for (Statement query(database, "SELECT DISTINCT device FROM properties"); query.step();) {
        knowledge[query.text(0)].profile = load_profile(database, query.text(0));
    }
    for (Statement query(database,
                         "SELECT device, subject, size, seconds FROM samples ORDER BY id");
         query.step();) {
        if (query.real(2) >= 1 && plausible(query.real(2)) && plausible(query.real(3))) {
            knowledge[query.text(0)]
                .histories[static_cast<std::uint64_t>(query.integer(1))]
                .observe(query.real(2), Seconds(query.real(3)));
        }
    }
    for (Learned &learned : knowledge | std::views::values) {
        for (auto &history : learned.histories | std::views::values) {
            history.settle();
        }
    }
    return knowledge;
}

void save_profiles(const std::filesystem::path &file, const Knowledge &knowledge) {
    std::filesystem::create_directories(file.parent_path());
    Database database(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database.execute("BEGIN IMMEDIATE");
    if (!has_tables(database)) {
        database.execute(schema);
        database.execute(fmt::format("PRAGMA user_version = {}", format_version).c_str());
    }
    Statement set(database, "REPLACE INTO properties VALUES(?, ?, ?)");
    for (const auto &[key, learned] : knowledge) {
        const std::string_view device = key;
        if (auto profile = learned.profile) {
            each_property(*profile, [&](std::string_view name, double value) {
                set.with(device, name, value).step();
                return value;
            });
        }
        for (const auto &[subject, history] : learned.histories) {
            save_history(database, device, static_cast<std::int64_t>(subject), history);
        }
    }
    Statement(database, "DELETE FROM samples WHERE id <= "
                        "(SELECT id FROM samples ORDER BY id DESC LIMIT 1 OFFSET ?)")
        .with(max_samples)
        .step();
    database.execute("COMMIT");
}

} // namespace het::core
